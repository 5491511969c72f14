"""The configuration of Kueue's manager, and the workloads that it leaves out or holds for ever."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, labels_of, mapping, namespace_of, repeats
from rayfleet.checks.model.embedded import Shape, anything, unknown_keys
from rayfleet.checks.model.kueue.config import CONFIG_KINDS, config_in, kueue_config
from rayfleet.checks.model.kueue.entries import FRAMEWORKS, entries_of
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL, NAMESPACE_NAME_LABEL
from rayfleet.spec.problems import choices, nearest, shown

_KEYS: Shape = anything(
    "apiVersion kind namespace manageJobsWithoutQueueName managedJobsNamespaceSelector "
    "internalCertManagement clientConnection multiKueue admissionFairSharing featureGates "
    "objectRetentionPolicies visibilityServer webhook leaderElection metrics health "
    "pprofBindAddress controller tls queueVisibility"
) | {
    "waitForPodsReady": anything("enable timeout blockAdmission recoveryTimeout")
    | {
        "requeuingStrategy": anything(
            "timestamp backoffLimitCount backoffBaseSeconds backoffMaxSeconds"
        )
    },
    "integrations": anything("frameworks externalFrameworks podOptions labelKeysToCopy"),
    "fairSharing": anything("enable preemptionStrategies"),
    "resources": anything("excludeResourcePrefixes transformations deviceClassMappings"),
}
_ONLY_IN_V1BETA1 = (
    ("waitForPodsReady", "enable"),
    ("fairSharing", "enable"),
    ("integrations", "podOptions"),
)
_REQUIRED_IN_V1BETA2 = (("waitForPodsReady", "timeout"), ("fairSharing", "preemptionStrategies"))
_INTEGRATIONS = sorted(
    {*FRAMEWORKS.values(), "pod", "trainer.kubeflow.org/trainjob"}
    | {"workload.codeflare.dev/appwrapper", "sparkoperator.k8s.io/sparkapplication"}
)
_TIMESTAMPS = ("Eviction", "Creation")


@rule("kueue/invalid-config", *CONFIG_KINDS)
def invalid_config(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Kueue's manager can read its Configuration, in a ConfigMap or in its chart's values.

    It exits on an unknown key or integration. Its webhooks then refuse every job on the cluster.
    """
    if (config := config_in(subject)) is None:
        return
    root = config.root
    if config.problem:
        yield error(root, f"Kueue cannot read this: {config.problem}", "Correct it.")
    # A later release may know more keys and kinds.
    for at, key, fix in unknown_keys(root, _KEYS):
        yield warning(at, f"Kueue has no setting {shown(key)} here, and exits on it.", fix)
    frameworks = root["integrations"]["frameworks"]
    for at in (one for one in frameworks if known(one) not in ("", *_INTEGRATIONS)):
        yield (error if nearest(at.raw, _INTEGRATIONS, 0.9) else warning)(
            at,
            f"Kueue has no integration {shown(at.raw)}, and exits on it.",
            choices(at.raw, _INTEGRATIONS),
        )
    for at in repeats(frameworks, known):
        yield error(at, f"{at.raw} is listed twice, so Kueue exits.", "Keep one.")
    at = root["waitForPodsReady"]["requeuingStrategy"]["timestamp"]
    if at.text() not in (None, *_TIMESTAMPS):
        message = f"Kueue exits on the timestamp {shown(at.raw)}."
        yield error(at, message, choices(at.raw, _TIMESTAMPS))
    at = root["managedJobsNamespaceSelector"]
    if at and selects(at, {NAMESPACE_NAME_LABEL: "kube-system"}):
        fix = f"Add {NAMESPACE_NAME_LABEL} NotIn kube-system and Kueue's own namespace."
        yield error(at, "Kueue exits if this selects kube-system.", fix)
    yield from _by_version(root)


def _by_version(root: Field) -> Iterator[Fault]:
    if known(root["apiVersion"]).endswith("/v1beta1"):
        waiting = root["waitForPodsReady"]
        if mapping(waiting) and not waiting["enable"]:
            message = "In v1beta1, waitForPodsReady does nothing without enable."
            yield warning(waiting, message, "Add enable: true.")
    elif known(root["apiVersion"]).endswith("/v1beta2"):
        for at in filter(None, (root[section][key] for section, key in _ONLY_IN_V1BETA1)):
            message = f"v1beta2 has no {at.path[-2]}.{at.path[-1]}, so Kueue exits."
            yield error(at, message, "Remove it.")
        for section, key in _REQUIRED_IN_V1BETA2:
            if root[section] and not root[section][key]:
                message = f"In v1beta2, {section} needs {key}, or Kueue exits."
                yield error(root[section], message, f"Set {key}.")


@rule("kueue/managed-by-mistake", *WORKLOAD_KINDS, needs_others=True)
def managed_by_mistake(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Kueue manages exactly the workloads that name a queue.

    Outside `managedJobsNamespaceSelector` it ignores the label. Under
    `manageJobsWithoutQueueName` it suspends what has none, and never admits it.
    """
    if (config := scope.derived(kueue_config)) is None or subject.implied:
        return
    namespace, selector = namespace_of(subject), config.root["managedJobsNamespaceSelector"]
    given = scope.find("Namespace", namespace)
    if not given and any(_keys(selector) - {NAMESPACE_NAME_LABEL}):
        return
    labels = (labels_of(given) if given else {}) | {NAMESPACE_NAME_LABEL: namespace}
    is_system = namespace in ("kube-system", config.subject.namespace)
    is_managed = selects(selector, labels) if selector else not is_system
    entries = entries_of(subject, scope)
    if entries and entries[0].at and subject.namespace and not is_managed:
        message = f"Kueue does not manage the namespace {namespace}, so it never admits this."
        fix = f"Have managedJobsNamespaceSelector in {config.subject} select it."
        yield warning(entries[0].at, message, fix)
    takes_all = config.root["manageJobsWithoutQueueName"].flag()
    if (
        takes_all
        and is_managed
        and not entries
        and config.integrates(FRAMEWORKS.get(subject.kind, ""))
    ):
        yield warning(
            subject.body["metadata"]["labels"],
            "Under manageJobsWithoutQueueName, Kueue suspends this and has no queue for it.",
            f"Add {KUEUE_QUEUE_LABEL}, or leave {namespace} out of managedJobsNamespaceSelector.",
        )


def _keys(selector: Field) -> set[str]:
    terms = selector["matchExpressions"]
    return {*mapping(selector["matchLabels"]), *(known(term["key"]) for term in terms)}
