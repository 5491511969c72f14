"""Edits to Karmada's chart templates, for settings that the chart has no value for."""

from rayfleet.sources.charts import ChartFiles
from rayfleet.sources.download import ChartError

# In each template: a line, and what is added after it.
_ADDITIONS = {
    "templates/karmada-webhook.yaml": {
        # Without a flag, the webhook refuses the taint that starts a failover.
        b"            - --cert-dir=/var/serving-cert\n": (
            b"            {{- range $flag, $value := .Values.webhook.extraCommandArgs }}\n"
            b"            - --{{ $flag }}={{ $value }}\n"
            b"            {{- end }}\n"
        ),
    },
    # A member of etcd is not ready without a quorum, so all must start, and find one another,
    # before any is ready.
    "templates/etcd.yaml": {
        b"  serviceName: etcd\n": b"  podManagementPolicy: Parallel\n",
        b"  clusterIP: None\n": b"  publishNotReadyAddresses: true\n",
        b"            - $(KARMADA_ETCD_NAME)\n": (
            b"            - --initial-advertise-peer-urls=http://$(KARMADA_ETCD_NAME).etcd."
            b'{{ include "karmada.namespace" . }}.svc.{{ .Values.clusterDomain }}:2380\n'
        ),
    },
}


def with_fleet_settings(files: ChartFiles) -> ChartFiles:
    edited = dict(files)
    for path in _ADDITIONS.keys() & files.keys():
        text = files[path].replace(b"\r\n", b"\n")
        for line, addition in _ADDITIONS[path].items():
            if text.count(line) != 1:
                raise ChartError(
                    f"{path} of this karmada chart does not have the line "
                    f"`{line.decode().strip()}` once, which rayfleet adds to. Use the pinned "
                    "version, or install Karmada yourself and name it under `existing`."
                )
            text = text.replace(line, line + addition)
        edited[path] = text
    return edited
