source: https://github.com/volcano-sh/volcano/issues/4609
symptom: The controller panics.
cause: The plugin mpi finds no worker task.
mentions:
- worker
