"""A pod's choice of nodes, where the labels alone say that none can suit it."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import Pod, items, known, pods_of, strings
from rayfleet.checks.model.karpenter.node_pool import requirements_in
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import (
    ARCHITECTURE_LABEL,
    CAPACITY_TYPE_LABEL,
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
    NODE_POOL_LABEL,
    OS_LABEL,
)
from rayfleet.spec.instance_types import InstanceType, all_types, is_known_type
from rayfleet.spec.karpenter_types import (
    TYPE_LABEL_PREFIX,
    Requirement,
    allowed_types,
    families,
    why_no_type,
)
from rayfleet.spec.quantity import GPU, MI, format_quantity
from rayfleet.wording import listed

_VALUES = {
    KARPENTER_CAPACITY_LABEL: ("on-demand", "spot", "reserved"),
    CAPACITY_TYPE_LABEL: ("ON_DEMAND", "SPOT", "CAPACITY_BLOCK"),
    ARCHITECTURE_LABEL: ("amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64"),
    OS_LABEL: ("linux", "windows"),
}
_RETIRED = "karpenter.sh/provisioner-name"


@rule("kubernetes/no-such-node", *WORKLOAD_KINDS, needs_others=True)
def no_such_node(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod selects well-known labels by values that exist, and EC2 types that can hold it.

    This is judged where the input has no nodes. With them, the fit rules say more.
    """
    for pod in pods_of(subject):
        selector, affinity = pod.spec["nodeSelector"], pod.spec["affinity"]["nodeAffinity"]
        terms = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
        if not (selector or terms) or known_pools(scope):
            continue
        wanted = [Requirement(k, "In", (known(v),)) for k, v in selector.entries() if known(v)]
        # Of several terms, any one will do.
        if len(items(terms)) == 1 and all(
            len(strings(one["values"])) == len(items(one["values"]))
            for one in terms[0]["matchExpressions"]
        ):
            wanted += requirements_in(terms[0]["matchExpressions"])
        yield from _labels(selector or terms, wanted)
        yield from _types(selector or terms, wanted, pod)


def _labels(at: Field, wanted: list[Requirement]) -> Iterator[Fault]:
    for one in (one for one in wanted if one.operator == "In"):
        if one.key == _RETIRED:
            message = f"Since Karpenter 0.33 no node has the label {_RETIRED}."
            yield warning(at, message, f"Select {NODE_POOL_LABEL}.")
        elif one.values and not {*one.values} & {*_VALUES.get(one.key, one.values)}:
            yield warning(at, f"No node has {one}.", f"Use one of {listed(_VALUES[one.key])}.")


def _types(at: Field, wanted: list[Requirement], pod: Pod) -> Iterator[Fault]:
    tests = {
        INSTANCE_TYPE_LABEL: is_known_type,
        f"{TYPE_LABEL_PREFIX}family": families().__contains__,
    }
    named = [one for one in wanted if one.operator == "In" and one.key in tests and one.values]
    if not named or not all(tests[one.key](value) for one in named for value in one.values):
        return
    if not (machines := allowed_types(wanted, all_types())):
        message = f"No instance type has {why_no_type(wanted, all_types())}."
        yield error(at, message, "Remove one of them.")
        return
    for resource in ("cpu", "memory", GPU):
        amounts = (one["resources"] for one in pod.spec["containers"])
        need = sum(
            (r["requests"][resource] or r["limits"][resource]).quantity() or 0 for r in amounts
        )
        best = max(machines, key=lambda machine: _capacity(machine)[resource])
        most = _capacity(best)[resource]
        # The kubelet keeps some CPU and memory for itself, and a shared GPU counts many times.
        if need > most or (need == most > 0 and resource != GPU):
            yield (warning if resource == GPU and most else error)(
                at,
                f"The pod requests {format_quantity(resource, need)} {resource}. "
                f"A {best.name} has {format_quantity(resource, most)} in all.",
                "Select a larger type, or request less.",
            )


def _capacity(machine: InstanceType) -> dict[str, int]:
    gpus = machine.accelerator_count * (machine.accelerator_resource == GPU)
    return {"cpu": machine.vcpus, "memory": machine.memory_mib * MI, GPU: gpus}
