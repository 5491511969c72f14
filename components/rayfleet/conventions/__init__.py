"""Names, labels, image references and version numbers, as Kubernetes and upstream define them.

Every other package may import these, and they import nothing of rayfleet's.
"""
