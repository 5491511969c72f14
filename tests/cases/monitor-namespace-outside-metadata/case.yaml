source: https://github.com/prometheus-operator/prometheus-operator/issues/2451
symptom: No target.
cause: namespace is outside metadata.
mentions:
- namespace
