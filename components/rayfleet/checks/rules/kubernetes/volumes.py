"""Volumes, mounts and claims."""

from collections import Counter
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import (
    Pod,
    containers_of,
    did_you_mean,
    find_one,
    having,
    known,
    mapping,
    minimum_pods,
    name_of,
    pods_of,
    repeats,
    strings,
)
from rayfleet.checks.model.kubernetes.rollouts import only_surges
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, ray_cluster_spec, volcano_job_spec
from rayfleet.conventions.names import DNS_LABEL_FORM, is_dns_label
from rayfleet.wording import listed


def _may_be_added(subject: Subject, pod: Pod, name: str) -> bool:
    """Whether a controller may add a volume of this name to the pod."""
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        return name.endswith(("-ssh", "-svc")) and bool(volcano_job_spec(subject)["plugins"])
    if subject.kind == "kubeflow.org/MPIJob":
        return name.startswith(("mpi-job-", "ssh-"))
    if subject.kind not in kinds.RAY_KINDS:
        claims = [*pod.template.owner["volumeClaimTemplates"]]
        # A JobSet names them beside its jobs.
        claims += (
            t for one in subject.body["spec"]["volumeClaimPolicies"] for t in one["templates"]
        )
        return any(claim["metadata"]["name"].text() == name for claim in claims)
    cluster = ray_cluster_spec(subject)
    if name == "shared-mem":
        mounts = pod.containers[0]["volumeMounts"]
        return all(mount["mountPath"].text() != "/dev/shm" for mount in mounts)
    if name == "ray-logs":
        autoscaled = pod.template.role == "head" and cluster["enableInTreeAutoscaling"].flag()
        return bool(autoscaled or cluster["historyServerOptions"])
    return name in ("ray-tls", "ray-token", "gcs-storage")


@rule("kubernetes/mount-without-volume", *WORKLOAD_KINDS)
def mount_without_volume(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every volumeMount names a volume of the same pod.

    Each Ray group and Volcano task has its own template, so each needs its own `volumes`.
    """
    for pod in pods_of(subject):
        mounts = [mount for field in having(pod.containers, "volumeMounts") for mount in field]
        volumes = {v["name"].text() or "" for v in pod.spec["volumes"]} if mounts else set()
        for mount in mounts:
            name = name_of(mount)
            if name and name not in volumes and not _may_be_added(subject, pod, name):
                yield error(
                    mount["name"],
                    f"volumeMounts names '{name}', which is not found among this template's "
                    f"volumes ({listed(sorted(volumes), empty='none')}), so the pod is refused.",
                    f"{did_you_mean(name, volumes)}Add it to volumes, or remove the mount.",
                )


@rule("kubernetes/invalid-volume", *WORKLOAD_KINDS)
def invalid_volume(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod's volumes have distinct names that are DNS labels, and one source each."""
    for volumes in having((pod.spec for pod in pods_of(subject)), "volumes"):
        for volume in repeats(volumes, name_of):
            message = f"Duplicate volume name '{name_of(volume)}', so the pod is refused."
            yield error(volume["name"], message, "Rename or remove one.")
        for volume in volumes:
            name = name_of(volume)
            if name and not is_dns_label(name) and not is_placeholder(name):
                message = f"Volume name '{name}' is not an RFC 1123 label, so the pod is refused."
                yield error(volume["name"], message, f"Use {DNS_LABEL_FORM}.")
            sources = [key for key, value in mapping(volume).items() if type(value) is dict]
            if len(sources) > 1:
                message = f"Volume '{name}' has more than one type: {listed(sources)}."
                yield error(volume, message, "Keep one.")


@rule("kubernetes/invalid-mount", *WORKLOAD_KINDS)
def invalid_mount(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container's mount paths are distinct, and a subPath stays inside its volume."""
    for mounts in having(containers_of(subject), "volumeMounts"):
        for mount in repeats(mounts, lambda mount: known(mount["mountPath"])):
            at = mount["mountPath"]
            message = f"mountPath {at.raw} must be unique, so the pod is refused."
            yield error(at, message, "Mount each volume at its own path.")
        for at in having(mounts, "subPath"):
            if known(at).startswith("/") or ".." in known(at).split("/"):
                message = f"subPath '{at.raw}' leaves its volume, so the pod is refused."
                yield error(at, message, "Write a relative path without '..'.")


def _claims(subject: Subject, scope: Scope) -> Iterator[tuple[str, Field, Field, int]]:
    """Each use of a claim in the input: its name, the place, its spec and the number of pods."""
    pods = pods_of(subject)
    for pod in pods:
        for source in having(pod.spec["volumes"], "persistentVolumeClaim"):
            at = source["claimName"]
            if claim := find_one(scope, CLAIM, known(at), subject.namespace):
                yield claim.name, at, claim.body["spec"], minimum_pods(subject, pod.template)
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        for volume in volcano_job_spec(subject)["volumes"]:
            count = sum(minimum_pods(subject, pod.template) for pod in pods)
            if claim := find_one(scope, CLAIM, known(volume["volumeClaimName"]), subject.namespace):
                yield claim.name, volume["volumeClaimName"], claim.body["spec"], count
            elif volume["volumeClaim"]:
                name = f"at {known(volume['mountPath'])}"
                yield name, volume["volumeClaim"], volume["volumeClaim"], count


@rule("kubernetes/single-node-claim-shared", *WORKLOAD_KINDS, needs_others=True)
def single_node_claim_shared(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A claim that several pods mount allows many nodes.

    A ReadWriteOnce volume attaches to one node, and pods on any other stay in ContainerCreating
    with a Multi-Attach error. A ReadWriteOncePod volume serves one pod. A rolling update of one
    replica makes two pods.
    """
    users: Counter[str] = Counter()
    places = {}
    for name, at, spec, count in _claims(subject, scope):
        users[name] += count
        places[name] = at, spec
    for name, (at, spec) in places.items():
        modes = set(strings(spec["accessModes"]))
        if not (modes and modes <= {"ReadWriteOnce", "ReadWriteOncePod"}):
            continue
        strategy = subject.body["spec"]["strategy"]
        if users[name] == 1 and subject.kind == kinds.DEPLOYMENT and only_surges(strategy, 1):
            message = f"An update starts a second pod while the first holds claim {name}."
            yield warning(
                at, f"{message} On another node it never starts.", "Use strategy Recreate."
            )
        elif users[name] > 1:
            one_pod = "ReadWriteOncePod" in modes
            yield (error if one_pod else warning)(
                at,
                f"{users[name]} pods mount claim {name}, which is {listed(modes)}: "
                + ("only one can start." if one_pod else "those on a second node cannot start."),
                "Use a ReadWriteMany claim, or an ephemeral volume for each pod.",
            )
