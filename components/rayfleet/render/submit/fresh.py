"""A job with a cluster of its own, rendered as one of a stack's jobs is."""

import re
from collections.abc import Collection

from pydantic import ValidationError

from rayfleet import versions
from rayfleet.errors import InputError
from rayfleet.render.bundle import Data, NodeShape, WorkloadObjects
from rayfleet.render.objects import present
from rayfleet.render.publication import Publication
from rayfleet.render.ray.workloads import render_ray_workload
from rayfleet.render.submit.request import Shape
from rayfleet.render.submit.sizing import Size, size_of, takes_plain_pods
from rayfleet.spec.problems import Problem, SpecError, choices, problems_in
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.teams.team import STORES_ACCOUNT

_RAYS_OWN_TAG = re.compile(r"rayproject/ray[\w-]*:(\d+\.\d+\.\d+)")
_FLAGS = {
    "cpu": "--cpus",
    "memory": "--memory",
    "efa": "--efa",
    "image": "--image",
    "version": "--ray-version",
    "python": "--python",
    "queue": "--queue",
    "priorityClass": "--priority-class",
    "stores": "--store",
    "readOnlyStores": "--store",
}


def fresh_job(
    name: str, namespace: str, shape: Shape, publication: Publication, nodes: Collection[NodeShape]
) -> tuple[WorkloadObjects, Size]:
    """`nodes` are the published pools, or else the nodes that are there. It has no command yet."""
    platform, defaults = publication.platform, publication.defaults
    pool = shape.pool or (defaults.gpu_pool if shape.gpus else None)
    if pool:
        _require("--pool" if shape.pool else "The platform's gpuPool", pool, platform.pools)
    size = size_of(shape, [platform.pools[pool]] if pool else nodes)
    if publication.team:
        _require("--queue", shape.queue, publication.queues)
        _require("--priority-class", shape.priority_class, publication.priority_classes)
    elif platform.kueue and platform.has_kueue_alone:
        _require("--queue", shape.queue, platform.kueue.local_queues)
    tagged = _RAYS_OWN_TAG.search(shape.image or "")
    is_other_build = shape.image or shape.ray_version
    written = present(
        entrypoint="true",
        submitFrom="operator",
        namespace=namespace,
        version=shape.ray_version or (tagged and tagged[1]) or defaults.version or versions.RAY,
        python=shape.python or (None if is_other_build else defaults.python),
        image=shape.image or defaults.image,
        imagePullSecret=defaults.image_pull_secret,
        env=dict(defaults.env),
        queue=shape.queue or next(iter(publication.queues), None),
        priorityClass=shape.priority_class,
        deadlineSeconds=defaults.deadline_seconds,
        **_stores(shape, publication),
        **_groups(shape, size, publication, nodes),
    )
    try:
        return render_ray_workload(name, RayJobSpec.model_validate(written), platform), size
    except ValidationError as error:
        raise _in_flags(problems_in(error)) from None
    except SpecError as error:
        raise _in_flags(error.problems) from None


def _groups(
    shape: Shape, size: Size, publication: Publication, nodes: Collection[NodeShape]
) -> Data:
    """On one node the head is the only pod, so that a program which never calls Ray has the GPUs
    too, and one that does can still ask for all of them."""
    pool = size.pool.pool if size.pool and publication.platform.pools else None
    pod = present(pool=pool, cpu=size.cpu, memory=size.memory, gpu=size.gpus, efa=shape.efa)
    if size.pods == 1:
        return {"head": pod | {"takesWork": True}}
    head = present(pool=None if any(map(takes_plain_pods, nodes)) else pool)
    return {"head": head, "workers": {"workers": pod | {"replicas": size.pods}}}


def _stores(shape: Shape, publication: Publication) -> Data:
    platform, read_only = publication.platform, publication.read_only_stores
    usual = (*publication.stores, *read_only)
    scratch = [name for name, store in platform.stores.items() if store.scratch]
    names = sorted(set(usual if shape.stores is None else shape.stores))
    for name in names:
        _require("--store", name, {*usual, *scratch})
    used = [*names, *([platform.logs.store] if platform.logs else [])]
    return {
        "stores": [name for name in names if name not in read_only],
        "readOnlyStores": [name for name in names if name in read_only],
        "serviceAccount": STORES_ACCOUNT if any(platform.stores[n].s3 for n in used) else None,
    }


def _require(flag: str, value: str | None, allowed: Collection[str]) -> None:
    if value is not None and value not in allowed:
        fix = choices(value, sorted(allowed)) if allowed else "The platform publishes none for it."
        raise InputError(f"{flag}: this namespace has no '{value}'. {fix}")


def _in_flags(problems: Collection[Problem]) -> InputError:
    lines = []
    for problem in problems:
        flag = next((_FLAGS[key] for key in reversed(problem.path) if key in _FLAGS), None)
        lines.append(f"{flag}: {problem.message} {problem.fix}" if flag else str(problem))
    return InputError("\n".join(dict.fromkeys(lines)))
