"""The images of a cluster's Ray containers."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, mapping
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.images import ray_image, release_in_tag, version_in_image
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.labels import ARCHITECTURE_LABEL
from rayfleet.conventions.version_numbers import Version, dotted
from rayfleet.spec.problems import shown

_HTTP_PROBES_SINCE = (2, 53, 0)
_AGENT_HANGS_SINCE, _AGENT_HANGS_UNTIL = (2, 11, 0), (2, 38, 0)


@rule("ray/mixed-versions", *kinds.RAY_KINDS)
def mixed_versions(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every group runs the same version of Ray and of Python.

    A worker that differs from the head exits with "Version mismatch". Versions are read from the
    tags of Ray's own images. From Ray 2.52, a tag that names no Python has 3.10.
    """
    cluster = cluster_of(subject)
    head = ray_image(cluster.head.container)
    if head is None:
        return
    own = ray_image(options := cluster.spec["autoscalerOptions"])
    if cluster.autoscaling and own and own.version and head.version not in (None, own.version):
        message = "The autoscaler's image has another Ray than the head, whose GCS it must read."
        yield warning(options["image"], message, "Remove it: the head's image is the default.")
    for group in cluster.workers:
        image = ray_image(group.container)
        if image is None or image == head:
            continue
        if head.version and image.version and head.version != image.version:
            theirs, ours = f"Ray {dotted(head.version)}", f"Ray {dotted(image.version)}"
        elif head.python and image.python and head.python != image.python:
            theirs, ours = f"Python {head.python}", f"Python {image.python}"
        else:
            continue
        yield error(
            group.container["image"],
            f"The image of {group} has {ours} and the head's has {theirs}, so its workers exit "
            "with a version mismatch.",
            "Use the same versions in every group's image.",
        )


@rule("ray/mixed-tags", *kinds.RAY_KINDS)
def mixed_tags(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Where the head's own image is tagged with rayVersion, workers' tags of it agree.

    A group that an upgrade left on the old tag exits with "Version mismatch".
    """
    cluster = cluster_of(subject)
    head = _release_in(cluster.head.container)
    if head is None or head[1] != cluster.version or ray_image(cluster.head.container):
        return
    for group in cluster.workers:
        if (own := _release_in(group.container)) and own[0] == head[0] and own != head:
            yield warning(
                group.container["image"],
                f"The tag of {group} says {dotted(own[1])}, and the head has {dotted(head[1])}.",
                "Use the same version in every group's image.",
            )


def _release_in(container: Field) -> tuple[str, Version] | None:
    """The repository, and the version that its tag starts with."""
    repository, tag, _ = ImageRef.parse(known(container["image"]))
    version = release_in_tag(tag)
    return (repository, version) if version else None


@rule("ray/version-unlike-image", *kinds.RAY_KINDS)
def version_unlike_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """rayVersion is the version in the head's image.

    It selects no image, but KubeRay chooses probes and features by it. From 2.53.0 it probes an
    endpoint that older images lack, so their pods never become ready.
    """
    cluster = cluster_of(subject)
    image = ray_image(cluster.head.container)
    if not (image and image.version and (stated := cluster.version)) or stated == image.version:
        return
    container = cluster.head.container
    own_probes = container["livenessProbe"] and container["readinessProbe"]
    fatal = image.version < _HTTP_PROBES_SINCE <= stated and not own_probes
    yield (error if fatal else warning)(
        cluster.spec["rayVersion"],
        f"rayVersion is {dotted(stated)} and the head's image has Ray {dotted(image.version)}"
        + (", which lacks the health endpoint that KubeRay then probes." if fatal else "."),
        "Make them the same.",
    )


@rule("ray/faulty-version", kinds.RAY_CLUSTER, kinds.RAY_JOB, kinds.RAY_CRON_JOB)
def faulty_version(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The head's image has no Ray from 2.11 to 2.37.

    In those the dashboard's agent can hang when a job is submitted, and the head then fails its
    probes. Ray's own troubleshooting guide advises against them. A service takes no jobs.
    """
    container = cluster_of(subject).head.container
    version = version_in_image(container)
    if version and _AGENT_HANGS_SINCE <= version < _AGENT_HANGS_UNTIL:
        yield warning(
            container["image"],
            f"In Ray {dotted(version)} a job can hang the head's agent, which fails its probes.",
            f"Use Ray {dotted(_AGENT_HANGS_UNTIL)} or later.",
        )


@rule("ray/image-for-other-processor", *kinds.RAY_KINDS, needs_others=True)
def image_for_other_processor(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group with one of Ray's `-aarch64` images can land only on ARM nodes.

    The scheduler does not look at images. Elsewhere the container ends with "exec format error".
    """
    for group in cluster_of(subject).groups:
        if not (image := ray_image(group.container)) or not image.arm_only:
            continue
        pools = [pool for pool in known_pools(scope) if can_schedule(group.pod, pool)]
        wrong = [pool for pool in pools if pool.labels.get(ARCHITECTURE_LABEL) == "amd64"]
        if wrong:
            yield (error if wrong == pools else warning)(
                group.container["image"],
                f"The image of {group} is for ARM, and cannot run on {wrong[0]}, which is amd64.",
                f"Take -aarch64 off the tag, or select nodes with {ARCHITECTURE_LABEL}: arm64.",
            )


@rule("ray/gpus-on-cpu-image", *kinds.RAY_KINDS)
def gpus_on_cpu_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A group with NVIDIA GPUs has an image with CUDA.

    Ray's images without `-gpu` or `-cu<version>` in the tag have none, so only libraries that
    bring their own can use the GPUs.
    """
    for group in cluster_of(subject).groups:
        if "nvidia.com/gpu" in mapping(group.limits) and group.gpus():
            image = ray_image(group.container)
            if image and not image.has_cuda:
                yield warning(
                    group.container["image"],
                    f"The image of {group} has no CUDA, and the group asks for GPUs.",
                    "Use a tag that ends in -gpu or -cu<version>.",
                )


@rule("ray/ray-container-not-first", *kinds.RAY_KINDS)
def ray_container_not_first(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The Ray container is the first of its pod.

    KubeRay runs `ray start` in the first container, and reads ports and resources from it.
    """
    for group in cluster_of(subject).groups:
        containers = group.pod["containers"]
        if not containers[1] or _looks_like_ray(group.container):
            continue
        if (ray := next(filter(_is_named_as_ray, containers), None)) is not None:
            yield warning(
                group.container,
                f"KubeRay starts Ray in the first container of {group}, "
                f"{shown(group.container['name'].raw)}, not in {shown(ray['name'].raw)}.",
                "Put the Ray container first, and sidecars after it.",
            )


def _is_named_as_ray(container: Field) -> bool:
    return ray_image(container) is not None or container["name"].raw in ("ray-head", "ray-worker")


def _looks_like_ray(container: Field) -> bool:
    return any("ray" in (container[key].text() or "") for key in ("image", "name"))
