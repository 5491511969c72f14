"""Names shared by a fleet's renderers, its rules and the sandbox."""

SYSTEM_NAMESPACE = "karmada-system"
CREDENTIALS_NAMESPACE = "karmada-cluster"
GLOBAL_NAMESPACE = "volcano-global"
ETCD_PODS = {"matchLabels": {"app": "etcd"}}

AGENT = "karmada-agent"
AGENT_NAMESPACE = CREDENTIALS_NAMESPACE
KUBECONFIG_KEY = "karmada.config"

POLICY_API = "policy.karmada.io/v1alpha1"
DIVIDED_ANNOTATION = "rayfleet.io/divided"
"""Tells the interpreters that an object's pods may be split between members."""
CAPACITY_ANNOTATION = "rayfleet.io/capacity"
"""On a Cluster: its total resources as JSON, with the pools at their `min` and `max`."""
OWN_QUEUES_ANNOTATION = "rayfleet.io/own-queues"
"""On a Cluster: it has the queues already, and Karmada does not send them."""

SERVER_NAME = f"karmada-apiserver.{SYSTEM_NAMESPACE}.svc"
"""The TLS server name. A load balancer's name is unknown when the certificate is signed."""
API_PORT = 5443
