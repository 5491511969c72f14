source: https://github.com/ray-project/ray/issues/47319
symptom: The variable is not set in the replica.
cause: It is directly under runtime_env.
mentions:
- HF_HOME
