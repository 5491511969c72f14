"""What a container's user may write to."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import find_one, items, known, mapping, name_of, strings
from rayfleet.checks.model.kubernetes.commands import Process, processes_of
from rayfleet.checks.model.ray.images import ray_image
from rayfleet.checks.model.scripts import ANY_NAME
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS

_RAY_USER, _RAY_GROUP, _VLLM_USER = 1000, 100, 2000
_OWNED_BY_ROOT = re.compile("persistentVolumeClaim|volumeClaimTemplate|DirectoryOrCreate")
_BLOCK_STORAGE = {"ReadWriteOnce", "ReadWriteOncePod"}
# Python takes the user's name from the first of these that is set.
_NAME_VARIABLES = {"LOGNAME", "USER", "LNAME", "USERNAME", "TORCHINDUCTOR_CACHE_DIR"}


@rule("kubernetes/user-cannot-write", *WORKLOAD_KINDS, needs_others=True)
def user_cannot_write(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container that is not root has a home, and may write to its volumes.

    Ray's images run as user 1000, who alone owns /home/ray. vLLM's image does not know other
    users, and PyTorch exits without the user's name. A new disk belongs to root unless the pod has
    an `fsGroup`, and so does a folder that the kubelet makes on the node.
    """
    for process in () if subject.implied else processes_of(subject, scope):
        own, shared = process.container["securityContext"], process.pod.spec["securityContext"]
        at = own["runAsUser"] or shared["runAsUser"]
        is_rays = ray_image(process.container) is not None
        if not (user := at.integer() if at else _RAY_USER * is_rays):
            continue
        if _OWNED_BY_ROOT.search(str(process.pod.spec["volumes"].raw)):
            yield from _volumes(process, user)
        env = set(process.env if at else ())
        if ANY_NAME not in env and "vllm/vllm-openai" in process.image and user != _VLLM_USER:
            if "HOME" not in env or not env & _NAME_VARIABLES:
                message = f"The image has no user {user}, so vLLM finds no name and no home for it."
                yield warning(at, message, "Set USER, and HOME to a volume.")
        elif is_rays and user != _RAY_USER and not env & {"HOME", ANY_NAME}:
            groups = (own["runAsGroup"], shared["runAsGroup"], shared["fsGroup"])
            if _RAY_GROUP not in (group.raw for group in groups):
                message = f"User {user} cannot write to /home/ray, where pip and caches go."
                yield warning(at, message, "Run as 1000, or set HOME to a volume.")


def _volumes(process: Process, user: int) -> Iterator[Fault]:
    pod = process.pod.spec
    # An init container may hand the volume over.
    prepared = {name_of(m) for one in items(pod["initContainers"]) for m in one["volumeMounts"]}
    for mount in items(process.container["volumeMounts"]):
        if mapping(mount).get("readOnly") or name_of(mount) in prepared:
            continue
        volume = next((v for v in pod["volumes"] if name_of(v) == name_of(mount)), Field(None))
        message = f"{known(mount['mountPath'])} will belong to root, and the user is {user}."
        if volume["hostPath"]["type"].raw == "DirectoryOrCreate":
            yield warning(mount, message, "Change its owner in an init container.")
        elif not pod["securityContext"]["fsGroup"] and _is_new_disk(volume, process):
            yield warning(mount, message, "Set the pod's securityContext.fsGroup.")


def _is_new_disk(volume: Field, process: Process) -> bool:
    source, spec = (
        volume["persistentVolumeClaim"],
        volume["ephemeral"]["volumeClaimTemplate"]["spec"],
    )
    if source and not source["readOnly"].raw:
        name = known(source["claimName"])
        claim = find_one(process.scope, CLAIM, name, process.subject.namespace)
        spec = claim.body["spec"] if claim else spec
    modes = set(strings(spec["accessModes"]))
    return (
        bool(modes) and modes <= _BLOCK_STORAGE and not (spec["volumeName"] or spec["dataSource"])
    )
