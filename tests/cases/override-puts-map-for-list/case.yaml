source: https://github.com/karmada-io/karmada/issues/3604
symptom: The member refuses the object.
cause: env becomes a map.
mentions:
- list
