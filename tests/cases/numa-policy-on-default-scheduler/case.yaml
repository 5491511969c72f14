source: https://github.com/volcano-sh/volcano/issues/2861
symptom: A Deployment's NUMA policy has no effect.
cause: Its pods go to the default scheduler.
mentions:
- schedulerName
