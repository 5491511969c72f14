source: https://github.com/karmada-io/karmada/pull/7875
symptom: The fieldOverrider is silently ignored.
cause: spec.overriders is not read when overrideRules is set.
mentions:
- overrideRules
