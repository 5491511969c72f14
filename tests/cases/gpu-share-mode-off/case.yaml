source: https://github.com/volcano-sh/devices/issues/10
symptom: The pod fails with "failed to find gpu id".
cause: GPU sharing is off in the scheduler.
mentions:
- GPUSharingEnable
