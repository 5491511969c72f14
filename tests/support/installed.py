"""The pods that the fit rules derive from charts and add-ons."""

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.fit.inventory import known_pods


def platform_pods(bundle):
    """By the name of their Deployment, StatefulSet or DaemonSet."""
    found = known_pods(cluster_scope(bundle, nowhere))
    return {pods.subject.name: pods for pods in found if pods.owner}
