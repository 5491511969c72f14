source: https://github.com/volcano-sh/volcano/issues/450
symptom: The keys are not where the job looks.
cause: The plugin has no such flag.
mentions:
- no-root
