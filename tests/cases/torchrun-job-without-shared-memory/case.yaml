source: https://github.com/CentaurusInfra/alnair/issues/71
symptom: The data loader ends with a bus error.
cause: A container has only 64 MiB at /dev/shm.
mentions:
- /dev/shm
