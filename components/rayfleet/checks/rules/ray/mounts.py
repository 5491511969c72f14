"""Mounts in the Ray container that hide the image's files, or lack a script."""

import posixpath
import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model import shell
from rayfleet.checks.model.accessors import did_you_mean, items, known, mapping
from rayfleet.checks.model.kubernetes.references import files_in
from rayfleet.checks.model.ray.cluster import JOB_KINDS, Group, RayClusterView, by_name, cluster_of
from rayfleet.checks.model.ray.images import version_in_image
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_ABOVE_PYTHON = ("/home", "/home/ray", "/home/ray/anaconda3")
_PLAIN_NAME = re.compile(r"[\w.-]+")
_WITH_FILES = ("configMap", "secret")
_INTERPRETERS = ("python", "python3", "bash", "sh")


@rule("ray/mount-hides-ray", *kinds.RAY_KINDS)
def mount_hides_ray(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No volume is mounted over /home/ray in one of Ray's own images.

    Python and Ray are installed under it, so the container ends with "ray: command not found".
    """
    for group in cluster_of(subject).groups:
        for mount in group.container["volumeMounts"]:
            at = mount["mountPath"]
            if known(at).rstrip("/") in _ABOVE_PYTHON and version_in_image(group.container):
                # A long_lived volume may have been filled with an installation.
                empty = by_name(group.pod["volumes"]).get(known(mount["name"]), mount)["emptyDir"]
                yield (error if empty and not group.pod["initContainers"] else warning)(
                    at,
                    f"The mount at {at.raw} hides the Python and Ray in the image of {group}.",
                    "Mount it at a folder of its own, such as /home/ray/data.",
                )


@rule("ray/entrypoint-not-mounted", *JOB_KINDS, needs_others=True)
def entrypoint_not_mounted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A script that the entrypoint runs from a mounted ConfigMap is among its files.

    Otherwise the job fails with "No such file", once its whole cluster has started. The entrypoint
    runs on the head, in the image's own working directory unless the job has a working_dir.
    """
    cluster = cluster_of(subject)
    at = cluster.job["entrypoint"]
    words = shell.words(at.text() or "")
    if len(words) < 2 or posixpath.basename(words[0]) not in _INTERPRETERS:
        return
    script = next((word for word in words[1:] if word != "-u"), "")
    folder, name = posixpath.split(script)
    files = _files_at(folder, cluster.head, subject, scope) if folder.startswith("/") else None
    yield from _elsewhere(script, cluster, subject, scope)
    if files and name not in files and _PLAIN_NAME.fullmatch(name):
        yield error(
            at,
            f"{script} does not exist: the volume at {folder} has only "
            f"{listed(files, empty='none')}.",
            f"{did_you_mean(name, files)}Name one of them, or add the file.",
        )


def _mounted(group: Group, subject: Subject, scope: Scope) -> dict[str, str]:
    """By file name, the folder in which a ConfigMap or Secret puts it."""
    folders = (known(m["mountPath"]).rstrip("/") for m in group.container["volumeMounts"])
    if not any(mapping(one).keys() & _WITH_FILES for one in items(group.pod["volumes"])):
        return {}
    return {name: at for at in folders for name in _files_at(at, group, subject, scope) or ()}


def _elsewhere(
    script: str, cluster: RayClusterView, subject: Subject, scope: Scope
) -> Iterator[Fault]:
    job, head, (folder, name) = cluster.job, cluster.head, posixpath.split(script)
    on_head = _mounted(head, subject, scope).get(name)
    if not folder.startswith("/") and "working_dir" in known(job["runtimeEnvYAML"]):
        return
    wanted = posixpath.join(known(head.container["workingDir"]) or "/home/ray", folder)
    if on_head and posixpath.normpath(wanted) != on_head and version_in_image(head.container):
        message = f"The entrypoint looks for {name} in {wanted}, and it is mounted in {on_head}."
        yield warning(job["entrypoint"], message, f"Write {on_head}/{name}.")
    elif not on_head and not any(str(key).startswith("entrypointN") for key in mapping(job)):
        holders = [g for g in cluster.workers if _mounted(g, subject, scope).get(name) == folder]
        if holders and not job["entrypointResources"]:
            message = f"The entrypoint runs on the head, and only {holders[0]} mounts {script}."
            yield warning(job["entrypoint"], message, "Mount it in the head too.")


@rule("ray/application-not-mounted", kinds.RAY_SERVICE, needs_others=True)
def application_not_mounted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Serve application that comes from a ConfigMap is mounted in every group, on Python's path.

    Serve imports it on whichever pod has room, and fails with ModuleNotFoundError.
    """
    groups = cluster_of(subject).groups
    for application in applications_of(subject):
        at, env = application["import_path"], application["runtime_env"]
        name = re.split("[.:]", known(at))[0] + ".py"
        folders = {group: _mounted(group, subject, scope).get(name) for group in groups}
        if env["working_dir"] or env["py_modules"] or not any(folders.values()):
            continue
        for group, folder in folders.items():
            paths = f"{group.container.raw} {env.raw}"
            is_found = re.search("PYTHONPATH|site-packages|workingDir", paths)
            if folder is None and group.number("num-cpus") != 0:
                message = f"{name} is not mounted in {group}, where Serve may import it."
                yield warning(at, message, "Mount it in every group.")
            elif folder and version_in_image(group.container) and not is_found:
                message = f"{name} is in {folder}, which is not on Python's path in {group}."
                yield warning(at, message, "Add the folder to PYTHONPATH.")


def _files_at(folder: str, group: Group, subject: Subject, scope: Scope) -> list[str] | None:
    """None unless a ConfigMap or Secret, and nothing else, fills that folder."""
    mounts = [
        mount
        for mount in group.container["volumeMounts"]
        if f"{known(mount['mountPath'])}/".startswith(f"{folder}/")
    ]
    if len(mounts) != 1 or known(mounts[0]["mountPath"]).rstrip("/") != folder:
        return None
    volume = by_name(group.pod["volumes"]).get(known(mounts[0]["name"]))
    if volume is None or mounts[0]["subPath"] or mounts[0]["subPathExpr"]:
        return None
    return files_in(volume, subject, scope)
