source: https://github.com/prometheus-operator/prometheus-operator/issues/4007
symptom: No target.
cause: The selector has the Service's name, not its label.
mentions:
- selector
