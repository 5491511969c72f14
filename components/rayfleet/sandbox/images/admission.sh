#!/bin/bash
# A stand-in for the script that Volcano's chart runs before it installs or upgrades. It gives
# the admission webhook a self-signed certificate, which is therefore its own authority.
set -euo pipefail
declare -A given
while (($#)); do given[$1]=$2; shift 2; done
host=${given[--service]}.${given[--namespace]}.svc

cd /tmp
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
    -subj /CN=volcano-admission -addext "subjectAltName=DNS:$host" -keyout tls.key -out tls.crt
secret=(secret generic "${given[--secret]}" --namespace "${given[--namespace]}")
kubectl create "${secret[@]}" --from-file tls.key --from-file tls.crt --from-file ca.crt=tls.crt \
    --dry-run=client --output yaml | kubectl apply --server-side --filename -
