"""A pod's volumes, against the use that its containers make of them."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import having, items, known, name_of, pods_of
from rayfleet.checks.model.kubernetes.commands import processes_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, ray_cluster_spec

_DEFAULT_MODE, _EXECUTABLE = 0o644, 0o111


@rule("kubernetes/script-not-executable", *WORKLOAD_KINDS, needs_others=True)
def script_not_executable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A file of a ConfigMap or Secret that is run as a program has a mode that allows it.

    The default is 0644, so the container ends with "permission denied".
    """
    for process in processes_of(subject, scope):
        volumes = items(process.pod.spec["volumes"]) if process.container["command"].raw else ()
        if not any(one["configMap"] or one["secret"] for one in volumes):
            continue
        for path in process.programs:
            volume = process.volume_of(path) if path.startswith("/") else None
            source = volume and (volume["configMap"] or volume["secret"])
            if not source:
                continue
            modes = (source["defaultMode"], *having(source["items"], "mode"))
            if not any((mode.integer() or _DEFAULT_MODE) & _EXECUTABLE for mode in modes):
                yield (warning if process.has_shell else error)(
                    source["defaultMode"],
                    f"{path} is run as a program, and its volume's files are not executable.",
                    "Set defaultMode: 0755, or give the file to a shell.",
                )
                break


@rule("kubernetes/claim-not-mounted", *WORKLOAD_KINDS)
def claim_not_mounted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A claim among a pod's volumes is mounted in some container.

    Otherwise what is written to its path lands on the node's disk, and is lost with the pod.
    """
    for pod in pods_of(subject):
        for volume in (one for one in items(pod.spec["volumes"]) if one["persistentVolumeClaim"]):
            # KubeRay's autoscaler is one more container.
            holders = (*pod.containers, ray_cluster_spec(subject)["autoscalerOptions"])
            uses = (
                u for one in holders for key in ("volumeMounts", "volumeDevices") for u in one[key]
            )
            if known(volume["name"]) not in ("", *(use["name"].text() for use in uses)):
                message = f"No container mounts the volume '{name_of(volume)}'."
                yield warning(volume, message, "Add it to volumeMounts, or remove it.")
