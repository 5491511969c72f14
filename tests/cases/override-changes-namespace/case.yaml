source: https://github.com/karmada-io/karmada/issues/1215
symptom: Karmada loses track of the object on the member.
cause: An override changes its namespace.
mentions:
- namespace
