source: https://github.com/volcano-sh/volcano/issues/3624
symptom: The pod is never scheduled.
cause: It asks for resources of two sharing modes, which no scheduler serves together.
mentions:
- gpu-memory
