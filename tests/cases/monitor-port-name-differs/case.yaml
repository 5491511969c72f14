source: https://github.com/prometheus-operator/prometheus-operator/issues/1957
symptom: No target.
cause: The port has another name.
mentions:
- port
