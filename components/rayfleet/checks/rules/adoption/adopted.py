"""What an adopted object lacks, and what its stack should leave to others."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.security.heads import Head
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import pod_templates, ray_cluster_spec, ray_job_spec
from rayfleet.conventions.labels import SAFE_TO_EVICT
from rayfleet.versions import KUBERAY_CHART, VOLCANO_CHART

_OPERATORS = {"ray.io": (KUBERAY_CHART, "ray"), "volcano.sh": (VOLCANO_CHART, "volcano")}


@rule("adoption/missing-defaults", *kinds.RAY_KINDS, kinds.VOLCANO_JOB)
def missing_defaults(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An adopted workload has what rayfleet gives its own.

    Adopting changes nothing, so a workload may lack token authentication, a network policy and the
    other defaults. The finding lists them. Removing `adopted` asks for all, and restarts the
    workload. A waiver says that it is to stay as it is.
    """
    if not subject.adopted:
        return
    lacking = [*_ray_lacks(subject), *_pods_lack(subject)]
    if lacking:
        yield warning(
            subject.body["spec"],
            f"It is adopted, and lacks these defaults: {'; '.join(dict.fromkeys(lacking))}.",
            "Remove `adopted` when it can restart, and read `rayfleet diff` first.",
        )


def _ray_lacks(subject: Subject) -> Iterator[str]:
    if subject.kind not in kinds.RAY_KINDS:
        if not subject.body["spec"]["policies"]:
            yield "a restart of the gang when a pod fails"
        return
    is_job = subject.kind in (kinds.RAY_JOB, kinds.RAY_CRON_JOB)
    if is_job and not ray_job_spec(subject)["shutdownAfterJobFinishes"].flag():
        yield "teardown when the job ends (teardown: true)"
    if not (cluster := ray_cluster_spec(subject)):
        return
    if not Head(subject).has_token_auth():
        yield "token authentication (auth: token)"
    yield "a network policy"
    strategy = cluster["upgradeStrategy"]["type"].text()
    if subject.kind == kinds.RAY_CLUSTER and strategy != "Recreate":
        yield "edits that reach running pods (upgrade: recreate)"
    head = cluster["headGroupSpec"]
    idle = "0" in (head["rayStartParams"]["num-cpus"].text(), head["resources"]["CPU"].text())
    if cluster["workerGroupSpecs"] and not idle:
        yield "a head that takes no work (head.takesWork: false)"


def _pods_lack(subject: Subject) -> Iterator[str]:
    for pod in pod_templates(subject):
        if not pod.template["metadata"]["annotations"][SAFE_TO_EVICT]:
            yield "protection from node scale-down"
        if not pod.spec["securityContext"]["seccompProfile"]:
            yield "a seccomp profile"
        if not (pod.spec["automountServiceAccountToken"] or pod.spec["serviceAccountName"]):
            yield "pods without an API token"
        for container in pod.containers()[:1]:
            if container["securityContext"]["allowPrivilegeEscalation"].flag() is not False:
                yield "no privilege escalation"
            if not _is_guaranteed(container["resources"]):
                yield "requests that equal limits"


def _is_guaranteed(resources: Field) -> bool:
    return all(
        (limit := resources["limits"][name].quantity()) is not None
        and resources["requests"][name].quantity() in (None, limit)
        for name in ("cpu", "memory")
    )


@rule("adoption/surroundings-claimed", needs_others=True)
def surroundings_claimed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A stack does not create the namespace or install the operator of an object that it adopts.

    The object runs, so both exist. Creating them fails, or takes them from their owner, and a
    destroy then deletes the namespace with all that is in it. If this stack made them earlier,
    waive the finding.
    """
    if not subject.adopted:
        return
    metadata = subject.body["metadata"]
    for namespace in scope.of_kind("Namespace"):
        is_created = not (namespace.implied or namespace.partial or namespace.adopted)
        if is_created and namespace.name == subject.namespace:
            yield warning(
                metadata["namespace"],
                f"It is adopted, and the stack creates its namespace {namespace.name}.",
                f"Set namespaces.{namespace.name}.create to false on the cluster.",
            )
    group = subject.kind.rpartition("/")[0]
    charts = {one.body["chart"].text() for one in scope.of_kind(HELM_RELEASE) if not one.implied}
    for domain, (chart, section) in _OPERATORS.items():
        if group.endswith(domain) and chart.name in charts:
            yield warning(
                subject.body["apiVersion"],
                f"It is adopted, and the stack installs its operator {chart.name}.",
                f"Set rayfleet:{section}.operator.install to false.",
            )
