"""Applies an entry's `pool` and `qos` to the pod templates of its objects."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.node_terms import tolerations_for
from rayfleet.render.objects import present
from rayfleet.render.platform import Platform
from rayfleet.render.pod_specs import containers, map_at, maps_in, pod_templates, ray_cluster_in
from rayfleet.render.volcano.qos import PodQos, memory_qos
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.problems import Problem, SpecError, choices
from rayfleet.spec.quantity import parse_quantity


def with_pod_settings(
    manifest: Manifest, spec: ManifestsSpec, platform: Platform, origin: FieldPath
) -> Iterator[Manifest]:
    """The object, and what its `qos` needs beside it. Raises SpecError."""
    if not (spec.pool or spec.qos):
        yield manifest
        return
    body, pool = deepcopy(manifest.body), _pool(spec, platform, origin)
    head = map_at(ray_cluster_in(body), "headGroupSpec", "template")
    submitter = map_at(body, "spec", "submitterPodTemplate")
    templates = [] if manifest.kind == "CustomResourceDefinition" else list(pod_templates(body))
    for index, template in enumerate(templates):
        place = {"nodeSelector": dict(pool.selector)} if pool else {}
        place |= present(tolerations=pool and tolerations_for(pool.taints))
        if spec.qos:
            is_coordinator = template is head or template is submitter
            qos = PodQos(spec.qos, pool, platform.pools.values(), is_coordinator)
            if problems := [problem.under(*origin, "qos") for problem in qos.problems()]:
                raise SpecError(problems)
            place = qos.placement(place)
            _apply_qos(template, qos, manifest)
            if spec.qos.memory:
                yield _memory_qos(template, qos, manifest, index)
        _place(template["spec"], place)
    yield replace(manifest, body=body)


def _pool(spec: ManifestsSpec, platform: Platform, origin: FieldPath) -> NodeShape | None:
    if spec.pool and spec.pool not in platform.pools:
        fix = choices(spec.pool, list(platform.pools))
        raise SpecError([Problem((*origin, "pool"), f"There is no node pool '{spec.pool}'.", fix)])
    return platform.pools[spec.pool] if spec.pool else None


def _place(pod: Data, place: Data) -> None:
    """The pod's own selector and node affinity win."""
    own = maps_in(pod.get("tolerations"))
    pod |= present(
        nodeSelector=place.get("nodeSelector", {}) | map_at(pod, "nodeSelector"),
        affinity=place.get("affinity", {}) | map_at(pod, "affinity"),
        tolerations=[*own, *(one for one in place.get("tolerations", ()) if one not in own)],
    )


def _apply_qos(template: Data, qos: PodQos, owner: Manifest) -> None:
    metadata = map_at(template, "metadata")
    annotations = map_at(metadata, "annotations") | qos.annotations()
    template["metadata"] = metadata | present(annotations=annotations)
    for container in containers(template) if qos.is_offline else ():
        requests, limits = (map_at(container, "resources", key) for key in ("requests", "limits"))
        # A batch resource has one size, as request and as limit.
        sizes = {k: str(v) for k, v in (requests | limits).items() if k in ("cpu", "memory")}
        try:
            is_sized = len([size for size in sizes.values() if parse_quantity(size)]) == 2
        except ValueError:
            is_sized = False
        if not is_sized:
            message = f"Container {container.get('name')} of an offline pod has no size."
            raise SpecError([Problem(owner.origin, message, "Give it cpu and memory.")])
        batch = {name: size for name, size in qos.amounts(sizes).items() if name not in sizes}
        replaced = sizes.keys() - qos.amounts(sizes).keys()
        for key, own in (("requests", requests), ("limits", limits)):
            container["resources"][key] = {
                k: v for k, v in own.items() if k not in replaced
            } | batch


def _memory_qos(template: Data, qos: PodQos, owner: Manifest, index: int) -> Manifest:
    assert qos.spec.memory
    if not (labels := map_at(template, "metadata", "labels")):
        message = "qos.memory finds its pods by their labels, and these have none."
        raise SpecError([Problem(owner.origin, message, "Give the pod template a label.")])
    name = f"{owner.name}-{owner.kind.lower()}-{index}"
    return Manifest(memory_qos(name, owner.namespace or "", labels, qos.spec.memory), owner.origin)
