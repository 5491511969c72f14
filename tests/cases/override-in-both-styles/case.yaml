source: https://github.com/karmada-io/karmada/pull/1124
symptom: The webhook refuses it.
cause: overrideRules beside overriders.
mentions:
- overrideRules
