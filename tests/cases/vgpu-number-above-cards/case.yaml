source: https://github.com/volcano-sh/volcano/issues/2907
symptom: The pod stays Pending with "no enough gpu cards", though the node offers 10 vGPUs.
cause: Each vGPU of a container is on another card, and the node has one.
mentions:
- vgpu-number
