source: https://github.com/ray-project/ray/issues/35741
symptom: The options have no effect.
cause: They are in camel case.
mentions:
- rayActorOptions
