"""The credentials with which a pod's images are pulled."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import find_one, name_of, pods_of
from rayfleet.checks.model.ray.cluster import JOB_KINDS, RayClusterView, cluster_of
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.images import ImageRef

_REGISTRY_TYPES = ("kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg")


@rule("kubernetes/pull-secret-wrong-type", *WORKLOAD_KINDS, needs_others=True)
def pull_secret_wrong_type(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pull secret has a registry's type. The kubelet passes over any other."""
    for pod in pods_of(subject):
        for at in pod.spec["imagePullSecrets"]:
            secret = find_one(scope, "Secret", name_of(at), subject.namespace)
            if secret and secret.body["type"].text() not in _REGISTRY_TYPES:
                message = f"{secret} does not have the type {_REGISTRY_TYPES[0]}, so it is ignored."
                yield warning(at, message, "Set that type on it.")


@rule("kubernetes/pull-secret-on-some-pods", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS)
def pull_secret_on_some_pods(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """If one pod of a workload needs a pull secret for an image, all with that image have one.

    Each group and task has its own template. A RayJob's default submitter takes the head's image
    and none of its secrets.
    """
    pods = [pod for pod in pods_of(subject) if pod.containers]
    private = {
        _repository(p.containers[0]["image"].raw) for p in pods if p.spec["imagePullSecrets"].raw
    }
    if not (private := private - {""}):
        return
    for pod in pods:
        image = _repository(pod.containers[0]["image"].raw)
        # An account of its own may bring the secret.
        if image in private and not (
            pod.spec["imagePullSecrets"].raw or pod.spec["serviceAccountName"]
        ):
            yield warning(
                pod.spec["imagePullSecrets"],
                f"Other pods pull {image} with a secret, and these have none.",
                "Repeat imagePullSecrets here.",
            )
    if subject.kind in JOB_KINDS:
        yield from _default_submitter(cluster_of(subject), private)


def _default_submitter(cluster: RayClusterView, private: set[str]) -> Iterator[Fault]:
    at, image = (
        cluster.job["submitterPodTemplate"],
        _repository(cluster.head.container["image"].raw),
    )
    if cluster.submission_mode == "K8sJobMode" and not at and image in private:
        yield warning(
            at,
            f"The default submitter pulls {image} without the head's imagePullSecrets.",
            "Add a submitterPodTemplate that has them, or use submissionMode: HTTPMode.",
        )


def _repository(image: object) -> str:
    """The image's name without its tag. Empty for Ray's own images, which anyone can pull."""
    if type(image) is not str or image.removeprefix("docker.io/").startswith("rayproject/"):
        return ""
    return ImageRef.parse(image).name
