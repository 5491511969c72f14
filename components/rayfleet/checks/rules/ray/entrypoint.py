"""A RayJob's entrypoint, which passes through the submitter's shell."""

from collections.abc import Iterator

from rayfleet.checks.model import shell
from rayfleet.checks.model.embedded import embedded_json
from rayfleet.checks.model.ray.cluster import JOB_KINDS, by_name, cluster_of
from rayfleet.checks.model.ray.submitter import submitted_through_shell, submitter_container
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import shown

_WRAP = "Wrap it as bash -c '...', or use submissionMode: HTTPMode."
_CHAINS = ("&&", "||", ";", "\n")


@rule("ray/no-entrypoint", *JOB_KINDS)
def no_entrypoint(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A job that KubeRay submits has an entrypoint.

    The schema does not require one, so the cluster starts and the submission then fails.
    """
    cluster = cluster_of(subject)
    at = cluster.job["entrypoint"]
    submits = cluster.submission_mode == "HTTPMode" or submitted_through_shell(cluster)
    if cluster.job and submits and at.raw in (None, ""):
        yield error(
            at,
            f"The job has no entrypoint for {cluster.submission_mode} to submit.",
            "Set entrypoint, or submissionMode: InteractiveMode.",
        )


@rule("ray/entrypoint-shell", *JOB_KINDS)
def entrypoint_shell(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An entrypoint is one command, as far as the submitter's shell can tell.

    KubeRay pastes it unquoted after `ray job submit --`. What follows `&&`, `;`, `|`, `>` or a
    line break is therefore run by the submitter, without the job's files or environment. HTTPMode
    has no such shell.
    """
    cluster = cluster_of(subject)
    at = cluster.job["entrypoint"]
    text = (at.text() or "").strip()
    if not text or not submitted_through_shell(cluster):
        return
    lead = "The entrypoint is pasted unquoted into the submitter's shell line"
    found = [operator for operator in shell.operators(text) if operator != "2>&1"]
    if shell.has_open_quote(text):
        yield error(at, f"{lead}, and has a quote that is never closed.", "Close or escape it.")
    elif chain := next((operator for operator in found if operator in _CHAINS), None):
        yield error(
            at,
            f"{lead}, so {'a line break' if chain.isspace() else chain} ends `ray job submit` "
            "and the rest is not part of the Ray job.",
            _WRAP,
        )
    elif found and found[0] in "()#":
        yield error(at, f"{lead}, where {found[0]} breaks the line.", "Quote that argument.")
    elif found:
        yield warning(at, f"{lead}, so {found[0]} applies to `ray job submit`, not the job.", _WRAP)
    elif len(words := shell.words(text)) == 1 and " " in words[0] and "$" not in text:
        yield error(
            at,
            "The whole entrypoint is in quotes, so Ray looks for one program with that name.",
            "Remove the outer quotes.",
        )


@rule("ray/entrypoint-variable", *JOB_KINDS)
def entrypoint_variable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable in the entrypoint is one that the submitter has.

    The submitter's shell replaces it before Ray sees it, so a variable from the runtime
    environment or the head's container becomes empty.
    """
    cluster = cluster_of(subject)
    at = cluster.job["entrypoint"]
    text = at.text() or ""
    submitter = submitter_container(cluster)
    if "$" not in text or not submitted_through_shell(cluster) or submitter["envFrom"]:
        return
    known = {"HOME", "PATH", "PWD", "HOSTNAME", "RAY_DASHBOARD_ADDRESS", "RAY_JOB_SUBMISSION_ID"}
    known.update(by_name(submitter["env"]))
    if name := next((name for name in shell.variables(text) if name not in known), None):
        yield warning(
            at,
            f"${name} in the entrypoint is replaced by the submitter's shell, whose env lacks it.",
            _WRAP,
        )


@rule("ray/invalid-entrypoint-resources", *JOB_KINDS)
def invalid_entrypoint_resources(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """entrypointResources is a JSON map of custom resources to amounts.

    The submission fails otherwise, after the cluster has started. CPUs and GPUs have their own
    fields, and more than one GPU is a whole number.
    """
    job = cluster_of(subject).job
    at, gpus = job["entrypointResources"], job["entrypointNumGpus"]
    if type(gpus.raw) is float and gpus.raw > 1 and gpus.raw % 1:
        yield error(gpus, f"entrypointNumGpus is {gpus.raw}.", "Above 1, use a whole number.")
    if not at.text():
        return
    parsed = embedded_json(at)
    if parsed.problem:
        yield error(at, f"entrypointResources is {parsed.problem}", """Write '{"name": 1}'.""")
    for name, amount in parsed.root.entries():
        if name in ("CPU", "GPU"):
            yield error(
                amount,
                f"Ray refuses {name} in entrypointResources.",
                "Use entrypointNumCpus or entrypointNumGpus.",
            )
        elif type(amount.raw) not in (int, float) or amount.raw < 0:
            yield error(
                amount, f"{shown(name)} is {shown(amount.raw)}.", "Use a number of 0 or more."
            )
