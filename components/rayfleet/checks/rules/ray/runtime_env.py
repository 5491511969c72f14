"""Runtime environments, in a job's runtimeEnvYAML or a Serve configuration."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.runtime_env import runtime_env_faults
from rayfleet.checks.model.ray.cluster import JOB_KINDS, by_name, cluster_of, is_from_a_stack
from rayfleet.checks.model.ray.downloads import from_s3
from rayfleet.checks.model.ray.submitter import runtime_env_of, submitted_through_shell
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_AWS_ACCESS = ("AWS_ACCESS_KEY_ID", "AWS_SHARED_CREDENTIALS", "AWS_ROLE", "AWS_CONTAINER")
_EXPANDED = re.compile(r"\$\{?([A-Za-z_]\w*)")


@rule("ray/invalid-runtime-env", *JOB_KINDS)
def invalid_runtime_env(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """runtimeEnvYAML is a runtime environment that Ray accepts.

    It is a YAML map. Values in env_vars are strings, remote code is an archive, and only one of
    pip, uv and conda is used. Ray ignores a key that it does not know.
    """
    cluster = cluster_of(subject)
    at = cluster.job["runtimeEnvYAML"]
    if not at:
        return
    parsed = runtime_env_of(subject)
    if parsed.problem:
        yield error(at, f"runtimeEnvYAML cannot be read: {parsed.problem}", "Correct the text.")
    uploads = cluster.submission_mode != "HTTPMode"
    yield from runtime_env_faults(parsed.root, uploads=uploads)


@rule("ray/code-without-credentials", *JOB_KINDS, kinds.RAY_SERVICE)
def code_without_credentials(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A stack's pods have a ServiceAccount or keys to fetch their code and models from S3 with.

    rayfleet gives them a role on EKS, outside teams' namespaces. Elsewhere, only a public bucket or
    a role of the nodes would let the job or application start.
    """
    head = cluster_of(subject).head
    if not (head.spec and is_from_a_stack(subject)) or head.pod["serviceAccountName"]:
        return
    if head.container["envFrom"] or any(name.startswith(_AWS_ACCESS) for name in head.env):
        return
    for at in from_s3(subject):
        yield warning(
            at,
            "The pods have no ServiceAccount and no keys with which to read this from S3.",
            "List a store for its bucket under readOnlyStores, or name a serviceAccount.",
        )


@rule("ray/runtime-env-expanded", *JOB_KINDS)
def runtime_env_expanded(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """runtimeEnvYAML has no `$` for the submitter's shell to replace.

    KubeRay passes it in double quotes, so `${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}` or `$PATH` is
    replaced in the submitter and not on the cluster. HTTPMode has no such shell.
    """
    cluster = cluster_of(subject)
    at = cluster.job["runtimeEnvYAML"]
    if "$" not in (at.text() or "") or not submitted_through_shell(cluster):
        return
    submitter = cluster.job["submitterPodTemplate"]["spec"]["containers"][0]
    defined = by_name(submitter["env"])
    names = _EXPANDED.findall(str(runtime_env_of(subject).root.raw))
    if not submitter["envFrom"] and any(name not in defined for name in names):
        yield warning(
            at,
            "runtimeEnvYAML has a $VARIABLE, such as RAY_RUNTIME_ENV_CREATE_WORKING_DIR, that "
            "the submitter's shell replaces before Ray sees it.",
            "Use submissionMode: HTTPMode, or define the variable in submitterPodTemplate.",
        )
