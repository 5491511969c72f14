"""What Ray's autoscaler cannot know of a group that has no worker yet."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.fit.demands import ACCELERATOR_TYPE, entrypoint_demand, serve_demands
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.gpu.cards import gpu_named, gpu_of
from rayfleet.checks.model.ray.cluster import Group, RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_TPU_LABELS = ("cloud.google.com/gke-tpu-accelerator", "cloud.google.com/gke-tpu-topology")
_TYPE_LABEL = "ray.io/accelerator-type"
_UNSEEN_GPU = re.compile(r"nvidia\.com/(mig-.+|gpu\.shared)|volcano\.sh/v?gpu-number")
_MAYBE_A_GPU = re.compile(
    r"nvidia\.com/(gpu.+|[A-Za-z]+[-_]?\d.*)|gpu\.intel\.com/(i915|xe)|\w+\.\w+/gpu-(mem|core).*"
)
# What Ray finds once a pod runs, by the device that the pod asks for.
_FOUND_AT_START = {
    "aws.amazon.com/neuroncore": "neuron_cores",
    "aws.amazon.com/neuron": "neuron_cores",
    "aws.amazon.com/neurondevice": "neuron_cores",
    "habana.ai/gaudi": "HPU",
    "huawei.com/Ascend910": "NPU",
}


@rule("ray/gpus-unseen", *kinds.RAY_KINDS)
def gpus_unseen(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """MIG slices and shared GPUs are declared to Ray with num-gpus.

    The autoscaler counts only resources whose name ends in `gpu`, so it never starts such a group
    for a task that needs one. The operator does not count `nvidia.com/gpu.shared` either.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers:
        for name in filter(_UNSEEN_GPU.fullmatch, mapping(group.limits)):
            if "num-gpus" in group.flags or group.spec["resources"]["GPU"]:
                continue
            if cluster.autoscaling:
                yield error(
                    group.limits[name],
                    f"The autoscaler does not count {name} as GPUs, so it never scales {group} "
                    "for a task that needs one.",
                    "Set num-gpus in the group's rayStartParams.",
                )
            elif "/mig-" not in name:
                yield warning(
                    group.limits[name],
                    f"KubeRay derives no num-gpus from {name}.",
                    "Set num-gpus in the group's rayStartParams.",
                )


@rule("ray/unknown-at-zero", *kinds.RAY_KINDS, needs_others=True)
def unknown_at_zero(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group that scales from zero declares all that tasks may ask of it.

    With no worker to look at, the autoscaler knows only CPUs, GPUs, TPUs, memory, `resources` and
    the group's `labels`. It does not know other accelerators, a GPU's `accelerator_type`, labels in
    `rayStartParams`, or what only the container's command or variables tell Ray.
    """
    cluster = cluster_of(subject)
    for group in cluster.workers if cluster.autoscaling else ():
        if group.spec["minReplicas"].integer():
            continue
        declared = f"{group.param('resources')} {list(mapping(group.spec['resources']))}"
        for device in sorted(mapping(group.limits).keys() & _FOUND_AT_START.keys()):
            if (resource := _FOUND_AT_START[device]) not in declared:
                yield error(
                    group.limits[device],
                    f"The autoscaler does not derive {resource} from {device}, so from zero it "
                    f"never scales {group} for a task that needs it.",
                    f"Declare {resource} under the group's resources.",
                )
        yield from _other_gpus(group)
        is_sliced = all(group.pod["nodeSelector"][label] for label in _TPU_LABELS)
        if group.limits["google.com/tpu"] and not is_sliced and "-head" not in declared:
            yield warning(
                group.pod["nodeSelector"],
                f"The autoscaler derives the TPU slice of {group} from the node selectors "
                f"{' and '.join(_TPU_LABELS)}, so it never scales it for a slice's head.",
                "Select both.",
            )
        if "labels" in group.flags:
            yield warning(
                group.params["labels"],
                "The autoscaler ignores labels in rayStartParams, so from zero it never scales "
                f"{group} for a task that selects them.",
                "Move them to the group's labels.",
            )
        is_hidden = re.search(r"ray start .*--resources|RAY_OVERRIDE_RES", str(group.container.raw))
        if is_hidden and "resources" not in (*group.flags, *group.keys):
            yield warning(
                group.container,
                f"Only a running pod of {group} tells Ray its custom resources, so from zero the "
                "autoscaler never scales it for them.",
                "Declare them in the group's resources too.",
            )
    if subject.kind != kinds.RAY_CLUSTER:
        yield from _gpu_models(subject, cluster, scope)


def _other_gpus(group: Group) -> Iterator[Fault]:
    """Those that a pod gets by a claim, a renamed resource or its node's runtime."""
    if group.gpus() or "num-gpus" in group.flags or group.spec["resources"]["GPU"]:
        return
    names = [name for name in mapping(group.limits) if not _UNSEEN_GPU.fullmatch(name)]
    ways = [
        *(group.limits[name] for name in names if _MAYBE_A_GPU.fullmatch(name)),
        *(
            claim
            for claim in group.resources["claims"]
            if "gpu" in str(group.pod["resourceClaims"].raw)
        ),
        *(
            v
            for k, v in group.env.items()
            if k == "NVIDIA_VISIBLE_DEVICES" and v["value"].raw == "all"
        ),
    ]
    for at in ways[:1]:
        yield warning(
            at,
            f"The autoscaler sees no GPU in this, so from zero it never scales {group} for a task "
            "that needs one.",
            "Set num-gpus in the group's rayStartParams.",
        )


def _gpu_models(subject: Subject, cluster: RayClusterView, scope: Scope) -> Iterator[Fault]:
    with_gpus = [group for group in cluster.groups if group.gpus()]
    declared = " ".join(
        f"{group.param('resources')} {group.spec['resources'].raw} {group.spec['labels'].raw}"
        for group in cluster.groups
    )
    served = serve_demands(subject) if with_gpus else ()
    for demand in filter(None, (*served, entrypoint_demand(cluster.job))):
        asked = {name: name for request in demand.requests for name in request.needs}
        asked |= {key: v for request in demand.requests for key, v in request.selector.items()}
        for name in sorted(asked):
            if not name.startswith((ACCELERATOR_TYPE, _TYPE_LABEL)) or name in declared:
                continue
            key = "labels" if name == _TYPE_LABEL else "resources"
            groups = [one for one in with_gpus if _may_have(one, asked[name], scope)]
            if groups and re.search(r"-\d+G$", asked[name]):
                message = f"Ray detects only a GPU's model, so no pod offers {asked[name]}."
                yield warning(demand.at, message, f"Declare it in the group's {key}.")
            elif groups and cluster.autoscaling and not any(map(_is_always_there, groups)):
                # Workers that are there at the start tell their type, until they are idle once.
                yield (warning if any(g.spec["replicas"].integer() for g in groups) else error)(
                    demand.at,
                    f"The autoscaler learns {name} only from a running worker, so from zero it "
                    f"never scales {groups[0]} for {demand.name}.",
                    f"Declare it in the group's {key}, or ask only for GPUs.",
                )


def _may_have(group: Group, model: str, scope: Scope) -> bool:
    wanted, own = gpu_named(model), gpu_of(group.pod, group.container, scope)
    return not (wanted and own and own.capability) or wanted.model == own.model


def _is_always_there(group: Group) -> bool:
    return group.is_head or bool(group.spec["minReplicas"].integer())
