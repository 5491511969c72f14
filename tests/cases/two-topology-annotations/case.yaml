source: https://github.com/kubernetes-sigs/kueue/issues/9361
symptom: Kueue's webhook refuses the job.
cause: A pod template may have only one topology annotation.
mentions:
- topology
