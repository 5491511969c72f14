"""What an object asks of a Ray that is too old for it."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import mapping
from rayfleet.checks.model.ray import history
from rayfleet.checks.model.ray.cluster import JOB_KINDS, RayClusterView, cluster_of, is_from_a_stack
from rayfleet.checks.model.ray.images import version_in_image
from rayfleet.checks.model.ray.serve_schema import serve_config_of, serve_runtime_envs
from rayfleet.checks.model.ray.submitter import runtime_env_of
from rayfleet.checks.model.security.heads import Head
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.version_numbers import Version, dotted
from rayfleet.spec.ray import releases

_Need = tuple[Field, str, Version]
_SERVE_SECTIONS = {name.partition(".")[0] for name in history.SERVE_KEYS_SINCE}


@rule("versions/ray-too-old", *kinds.RAY_KINDS)
def ray_too_old(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The object's Ray has the flags, node labels and kinds of runtime environment that it uses.

    Otherwise `ray start` exits, or the job or application fails once the cluster is up. The version
    is that in the tag of one of Ray's images, or else rayVersion, which gives only a warning. So
    does a key that Serve or the autoscaler of that version ignores.
    """
    cluster = cluster_of(subject)
    if (version := cluster.release) is None:
        return
    fatal = error if version_in_image(cluster.head.container) else warning
    for fault, needs in ((fatal, _needed(subject, cluster)), (warning, _read(subject, cluster))):
        for at, what, since in needs:
            if version < since:
                yield fault(
                    at,
                    f"Ray {dotted(version)} does not know {what}.",
                    f"Use Ray {dotted(since)} or later, or do without it.",
                )


def _needed(subject: Subject, cluster: RayClusterView) -> Iterator[_Need]:
    for group in cluster.groups:
        for flag in filter(history.FLAGS_SINCE.__contains__, group.flags):
            if (group.param(flag) or "").lower() != "false" or flag == "include-log-monitor":
                yield group.params[flag], f"--{flag}", history.FLAGS_SINCE[flag]
        request, limit = group.resources["requests"]["cpu"], group.limits["cpu"]
        if cluster.autoscaling and request and not (limit or group.params["num-cpus"]):
            what = "a request for CPU when it autoscales, only a limit or num-cpus"
            yield request, what, releases.AUTOSCALER_READS_REQUESTS
        if group.spec["labels"].raw:
            yield group.spec["labels"], "a group's labels", releases.NODE_LABELS
    if subject.kind == kinds.RAY_SERVICE:
        if config := subject.body["spec"]["serveConfigV2"]:
            yield config, "the applications of serveConfigV2", history.SERVE_APPLICATIONS_SINCE
        for env in serve_runtime_envs(subject):
            yield from _runtime_env(env)
    elif subject.kind in JOB_KINDS and cluster.job["runtimeEnvYAML"]:
        yield from _runtime_env(runtime_env_of(subject).root)


def _runtime_env(env: Field) -> Iterator[_Need]:
    for key in filter(history.INSTALLERS_SINCE.__contains__, mapping(env)):
        yield env[key], f"{key} in a runtime environment", history.INSTALLERS_SINCE[key]
    for at in (env["working_dir"], *env["py_modules"]):
        scheme, separator, rest = (at.text() or "").partition("://")
        if separator and (since := history.SCHEMES_SINCE.get(scheme.lower())):
            yield at, f"{scheme.lower()}:// as a source of code", since
        for ending, since in history.ARCHIVES_SINCE.items():
            if re.split("[?#]", rest)[0].endswith(ending):
                yield at, f"{ending} archives of code, only .zip", since


def _read(subject: Subject, cluster: RayClusterView) -> Iterator[_Need]:
    for group in cluster.workers if cluster.autoscaling else ():
        if group.spec["resources"].raw:
            what = "a group's resources when it autoscales, only rayStartParams"
            yield group.spec["resources"], what, releases.GROUP_RESOURCES
    if subject.kind == kinds.RAY_SERVICE:
        yield from _serve_keys(serve_config_of(subject).root, "")


def _serve_keys(at: Field, holder: str) -> Iterator[_Need]:
    for key in mapping(at):
        if since := history.SERVE_KEYS_SINCE.get(f"{holder}.{key}"):
            yield at[key], f"Serve's {key}", since
        elif not holder or key in _SERVE_SECTIONS:
            for item in at[key] if type(at[key].raw) is list else [at[key]]:
                yield from _serve_keys(item, key)


@rule("versions/ray-without-token", *kinds.RAY_KINDS)
def ray_without_token(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A stack's workload runs a Ray that has token authentication, which came with 2.52.

    rayfleet turns it on by default, and before that version it cannot.
    """
    cluster = cluster_of(subject)
    version = cluster.version if is_from_a_stack(subject) else None
    if version and version < releases.TOKEN_AUTH and not Head(subject).has_token_auth():
        yield warning(
            cluster.spec["rayVersion"],
            f"Ray {dotted(version)} has no token authentication, so whoever reaches its dashboard "
            "or client port can run code.",
            f"Use Ray {dotted(releases.TOKEN_AUTH)} or later. Until then keep the network policy "
            "on, name few clients, and waive this.",
        )
