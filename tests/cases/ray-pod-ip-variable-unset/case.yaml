source: https://github.com/ray-project/kuberay/issues/805
symptom: Workers crash.
cause: node-ip-address names a variable that is not set.
mentions:
- MY_POD_IP
