source: https://github.com/prometheus-operator/prometheus-operator/issues/701
symptom: No target.
cause: The Service has no labels.
mentions:
- selector
