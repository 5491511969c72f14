source: https://github.com/ray-project/kuberay/issues/2210
symptom: The RayJob stays Initializing and no submitter pod appears.
cause: The submitterPodTemplate has no restartPolicy and its container no name, so the API server refuses the Job.
mentions:
- restartPolicy
