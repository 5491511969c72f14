"""The KubeRay operator, where its Deployment or its chart release is in the input."""

from dataclasses import dataclass

from rayfleet.checks.field import Field
from rayfleet.checks.kinds import DEPLOYMENT
from rayfleet.checks.model.accessors import is_chart
from rayfleet.checks.model.go_flags import GO_FALSE, GO_TRUE, comma_list, container_flags
from rayfleet.checks.model.ray.cluster import by_name
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.images import ImageRef
from rayfleet.conventions.version_numbers import Version, parse_version
from rayfleet.versions import KUBERAY_CHART

DEFAULT_GATES = {
    "RayClusterStatusConditions": True,
    "RayJobDeletionPolicy": True,
    "RayMultiHostIndexing": True,
    "RayServiceIncrementalUpgrade": True,
    "RayCronJob": False,
    "RayClusterNetworkPolicy": False,
    "RayClusterMTLS": False,
    "RayClusterHistoryServer": False,
    "GCSFaultToleranceEmbeddedStorage": False,
    "SidecarSubmitterRestart": False,
    "KubernetesWAS": False,
}
GATES_VERSION = (1, 7)

_NAME = "kuberay-operator"


@dataclass(frozen=True)
class Operator:
    subject: Subject
    written_version: Field
    gates: dict[str, tuple[bool | None, Field]]
    """Those that are written out; None for a value that is neither true nor false."""
    scheduler: tuple[str, Field] | None
    legacy_scheduler: Field | None
    watched: list[str]
    """Empty for every namespace."""
    labels: dict[str, str] | None

    @property
    def version(self) -> Version | None:
        """Read only on demand: a policy pack does not know that of a chart in a folder."""
        return parse_version(self.written_version.text())

    @property
    def batch_scheduler(self) -> str | None:
        if self.scheduler:
            return self.scheduler[0]
        return None if self.legacy_scheduler is None else "volcano"

    def has_gate(self, gate: str) -> bool:
        return bool(self.gates[gate][0]) if gate in self.gates else DEFAULT_GATES[gate]

    def watches(self, subject: Subject) -> bool:
        return not self.watched or subject.namespace in (None, *self.watched)


def operators_in(scope: Scope) -> list[Operator]:
    found = map(operator_of, scope.of_kind(HELM_RELEASE, DEPLOYMENT))
    return [operator for operator in found if operator]


def operator_for(subject: Subject, scope: Scope) -> Operator | None:
    return next((o for o in scope.derived(operators_in) if o.watches(subject)), None)


def operator_of(subject: Subject) -> Operator | None:
    if subject.kind == HELM_RELEASE:
        return _from_release(subject) if is_chart(subject, KUBERAY_CHART.name) else None
    template = subject.body["spec"]["template"]
    containers = template["spec"]["containers"]
    for container in containers if type(containers.raw) is list else ():
        image = str(container["image"].raw)
        if "kuberay/operator" in image or container["name"].raw == _NAME:
            return _from_container(subject, template, container, image)
    return None


def _from_release(subject: Subject) -> Operator | None:
    values = subject.body["values"]
    batch = values["batchScheduler"]
    watched = [name for item in values["watchNamespace"] if (name := item.text())]
    if values["singleNamespaceInstall"].flag() and not watched and subject.namespace:
        watched = [subject.namespace]
    name = batch["name"].text()
    return Operator(
        subject,
        subject.body["version"],
        {
            gate: (item["enabled"].raw in (True, *GO_TRUE), item)
            for gate, item in by_name(values["featureGates"]).items()
        },
        (name, batch["name"]) if name else None,
        batch["enabled"] if batch["enabled"].flag() else None,
        watched,
        None,
    )


def _from_container(
    subject: Subject, template: Field, container: Field, image: str
) -> Operator | None:
    flags = container_flags(container)
    if "config" in flags:
        # The flags are then ignored for a file that is not read here.
        return None
    absent = ("", container)
    listed, at = flags.get("feature-gates", absent)
    pairs = (item.partition("=") for item in comma_list(listed))
    legacy, legacy_at = flags.get("enable-batch-scheduler", absent)
    watched = comma_list(flags.get("watch-namespace", absent)[0])
    return Operator(
        subject,
        Field(ImageRef.parse(image).tag),
        {
            gate: (value in GO_TRUE if value in GO_TRUE + GO_FALSE else None, at)
            for gate, _, value in pairs
        },
        flags["batch-scheduler"] if flags.get("batch-scheduler", absent)[0] else None,
        legacy_at if legacy in GO_TRUE else None,
        [] if any("$" in name for name in watched) else watched,
        template["metadata"]["labels"].texts(),
    )
