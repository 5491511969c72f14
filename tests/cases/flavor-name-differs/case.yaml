source: https://github.com/headlamp-k8s/plugins/issues/1191
symptom: The ClusterQueue is inactive.
cause: It names the flavor spot, which is called spot-flavor.
mentions:
- flavor
