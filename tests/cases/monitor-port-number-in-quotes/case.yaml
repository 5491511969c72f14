source: https://github.com/prometheus-operator/prometheus-operator/issues/731
symptom: No target.
cause: port is a name.
mentions:
- port
