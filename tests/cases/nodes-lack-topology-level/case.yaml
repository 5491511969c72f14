source: https://github.com/kubernetes-sigs/kueue/issues/5039
symptom: The job stays suspended with "no topology domains at level".
cause: Kueue leaves out nodes that lack the label of any of the Topology's levels.
mentions:
- example.com/block
