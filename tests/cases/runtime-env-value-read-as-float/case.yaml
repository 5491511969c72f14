source: https://github.com/danielgafni/dagster-ray/issues/296
symptom: 'The submission fails: env_vars must be Dict[str, str].'
cause: The unquoted value 1E-5 in runtimeEnvYAML is read as a number.
mentions:
- LEARNING_RATE
