source: https://github.com/kubernetes-sigs/kueue/issues/12417
symptom: No Workload is made and the pods bypass Kueue.
cause: The queue name is an annotation, and Kueue reads only the label.
mentions:
- kueue.x-k8s.io/queue-name
