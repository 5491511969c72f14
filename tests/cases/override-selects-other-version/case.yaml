source: https://github.com/karmada-io/karmada/issues/4650
symptom: The override does nothing.
cause: Its selector has another apiVersion.
mentions:
- selector
