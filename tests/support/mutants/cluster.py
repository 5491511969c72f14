"""The sandbox that takes the mutants."""

from contextlib import contextmanager

from rayfleet.sandbox import config_mirror, operators
from rayfleet.sandbox.plan import ClusterPlan
from rayfleet.sandbox.processes import kill
from rayfleet.sandbox.simulated_ec2 import SimulatedEc2
from tests.support.mutants.manifests import (
    SCHEDULER_CONFIG,
    TAG,
    UNDER_KUEUE,
    shared_objects,
    surroundings,
)
from tests.support.sandbox import eventually, running_sandbox
from tests.support.side_by_side import collection

# They have no say in whether a pod starts, and make many requests.
_LEFT_OUT = (
    *("node-lifecycle", "endpoints", "endpointslice", "ttl", "root-ca-certificate-publisher"),
    *("persistentvolume-attach-detach", "serviceaccount", "disruption"),
)


@contextmanager
def running_cluster(folder):
    kueue = {"managedJobsNamespaceSelector": {"matchLabels": UNDER_KUEUE}}
    plan = ClusterPlan(kueue=kueue, karpenter=SimulatedEc2(boot_seconds=1), dashboard=True)
    with running_sandbox(folder, plan) as sandbox:
        cluster = sandbox.cluster()
        chosen = ",".join(f"-{one}-controller" for one in _LEFT_OUT)
        _restart(cluster, "kube-controller-manager", f"--controllers=*,{chosen}")
        # One group with a negative amount would end it, and with it every other trial.
        _restart(cluster, "vc-scheduler", PANIC_ON_ERROR="false")
        config, node = shared_objects()
        cluster.api.apply(config_mirror.CONFIG_MAPS, config)
        for body in (node, *surroundings(TAG, "pod")[:2]):
            cluster.api.create(collection(body), body)
        eventually(lambda: operators.scheduler_config(cluster).read_text() == SCHEDULER_CONFIG)
        yield cluster


def _restart(cluster, name, *flags, **variables):
    process, replaced = cluster.processes.find(name), {flag.partition("=")[0] for flag in flags}
    kept = [word for word in process.cmdline() if word.partition("=")[0] not in replaced]
    environment = process.environ() | variables
    kill([process])
    cluster.spawn(name, [*kept, *flags], **environment)
