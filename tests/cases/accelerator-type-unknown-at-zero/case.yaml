source: https://github.com/ray-project/kuberay/issues/863
symptom: The GPU group never grows from zero.
cause: The autoscaler learns the accelerator type only from a running worker.
mentions:
- accelerator_type
