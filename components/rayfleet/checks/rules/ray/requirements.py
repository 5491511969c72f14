"""The packages that a runtime environment installs over the image's."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.ray.cluster import JOB_KINDS, cluster_of
from rayfleet.checks.model.ray.images import version_in_image
from rayfleet.checks.model.ray.serve_schema import serve_runtime_envs
from rayfleet.checks.model.ray.submitter import runtime_env_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.version_numbers import dotted

_NAMES_RAY = re.compile(r"\s*ray(?![\w.-])", re.IGNORECASE)


@rule("ray/runtime-env-changes-ray", *JOB_KINDS, kinds.RAY_SERVICE)
def runtime_env_changes_ray(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A runtime environment's pip or uv list admits the cluster's own version of Ray.

    Ray installs the list, finds that its version has changed, and fails the job or application.
    """
    cluster = cluster_of(subject)
    certain = version_in_image(cluster.head.container)
    if not (version := certain or cluster.version):
        return
    is_job = subject.kind in JOB_KINDS
    for env in [runtime_env_of(subject).root] if is_job else serve_runtime_envs(subject):
        for at in _packages(env):
            if wanted := _excluding(at.text() or "", dotted(version)):
                yield (error if certain else warning)(
                    at,
                    f"This installs ray{wanted}, and the cluster has Ray {dotted(version)}. Ray "
                    "refuses a runtime environment that changes its version.",
                    "Leave Ray out of the list, or name it without a version.",
                )


def _packages(env: Field) -> Iterator[Field]:
    for installer in (env["pip"], env["uv"]):
        yield from installer["packages"] if type(installer.raw) is dict else installer


def _excluding(line: str, version: str) -> str | None:
    """The versions that `line` asks of Ray, if `version` is not among them."""
    if not _NAMES_RAY.match(line):
        return None
    # Slow to import, and few lists name Ray.
    from packaging.requirements import Requirement

    try:
        requirement = Requirement(line.partition(" #")[0])
        admitted = requirement.marker or requirement.specifier.contains(version)
    except (ValueError, RecursionError):
        return None
    return None if admitted else str(requirement.specifier)
