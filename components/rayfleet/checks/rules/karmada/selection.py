"""The resource selectors of propagation and override policies."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    did_you_mean,
    known,
    known_texts,
    labels_of,
    namespace_of,
)
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.policies import OVERRIDE, PROPAGATION
from rayfleet.checks.model.kubernetes.syntax import (
    LABEL_OPERATORS,
    requirement_problem,
    selector_text,
)
from rayfleet.checks.model.selectors import selects
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.conventions.scopes import CLUSTER_SCOPED
from rayfleet.wording import listed

_MAX_COMPARED = 200
_KINDS_BY_VERSION = {
    "v1": "ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim Namespace",
    "apps/v1": "Deployment StatefulSet DaemonSet ReplicaSet",
    "batch/v1": "Job CronJob",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "ray.io/v1": "RayCluster RayJob RayService RayCronJob",
    "scheduling.volcano.sh/v1beta1": "Queue PodGroup",
    "batch.volcano.sh/v1alpha1": "Job CronJob",
}
_TYPES = [(v, kind) for v, names in _KINDS_BY_VERSION.items() for kind in names.split()]
_GROUPS = {version.partition("/")[0] for version in _KINDS_BY_VERSION} | {"core", "extensions"}


def _selectors(policy: Subject) -> Field:
    return policy.body["spec"]["resourceSelectors"]


@rule("karmada/selector-in-other-namespace", PROPAGATION[0], OVERRIDE[0])
def selector_in_other_namespace(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A namespaced policy selects objects only in its own namespace. The webhook refuses others."""
    for selector in _selectors(subject):
        namespace = selector["namespace"].text()
        if namespace and namespace != namespace_of(subject):
            # With no namespace of its own, the policy may yet be applied to the right one.
            yield (error if subject.namespace else warning)(
                selector["namespace"],
                f"The policy is in namespace {namespace_of(subject)} and selects in namespace "
                f"{namespace}; the two must be the same.",
                f"Move the policy to {namespace}, or use the Cluster kind of policy.",
            )


@rule("karmada/cluster-scoped-in-namespaced-policy", PROPAGATION[0], OVERRIDE[0])
def cluster_scoped_in_namespaced_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Cluster-scoped objects, such as Queues, are selected by a cluster-scoped policy.

    A namespaced policy that names one is accepted, and never matches it.
    """
    own = subject.kind.rpartition("/")[2]
    for selector in _selectors(subject):
        if policies.selected_kind(selector) in CLUSTER_SCOPED:
            yield error(
                selector["kind"],
                f"{selector['kind'].raw} is cluster-scoped, and a {own} matches only objects in "
                "its own namespace.",
                f"Select it with a Cluster{own}.",
            )


@rule("karmada/reserved-namespace", *PROPAGATION)
def reserved_namespace(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Propagated objects are outside Karmada's own namespaces and `kube-*`.

    The detector ignores the former always, and the latter by default.
    """
    for selector in _selectors(subject):
        namespace = policies.selector_namespace(subject, selector) or ""
        if namespace in ("karmada-system", "karmada-cluster") or namespace[:11] == "karmada-es-":
            message = f"Karmada propagates nothing from its reserved namespace {namespace}."
            yield error(selector, message, "Move the object and the policy to another namespace.")
        elif namespace.startswith("kube-"):
            message = f"By default Karmada propagates nothing from namespace {namespace}."
            yield warning(selector, message, "Move it, or set --skipped-propagating-namespaces.")


def _intended_types(selector: Field) -> list[tuple[str, str]]:
    """The types that a selector probably means, if it misnames a well-known kind."""
    version, kind = selector["apiVersion"].text() or "", selector["kind"].text() or ""
    if (version, kind) in _TYPES or version.partition("/")[0] not in _GROUPS:
        return []
    folded = kind.lower()
    intended = [(v, k) for v, k in _TYPES if folded in (k.lower(), f"{k.lower()}s")]
    # Other versions of the right group may be served, such as ray.io/v1alpha1.
    group, slash, _ = version.partition("/")
    other_version = slash and any(v.startswith(f"{group}/") and k == kind for v, k in intended)
    return [] if other_version else intended


@rule("karmada/selector-wrong-type", *PROPAGATION, *OVERRIDE)
def selector_wrong_type(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A selector's apiVersion and kind exist together. Karmada compares both as plain text."""
    for selector in _selectors(subject):
        if intended := _intended_types(selector):
            yield error(
                selector,
                f"There is no kind {selector['kind'].raw} in apiVersion "
                f"{selector['apiVersion'].raw}, so this item of resourceSelectors matches nothing.",
                "Write " + " or ".join(f"apiVersion {v}, kind {k}" for v, k in intended) + ".",
            )


@rule("karmada/label-selector-ignored", *PROPAGATION, *OVERRIDE)
def label_selector_ignored(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A resource selector has a name or a valid labelSelector, not both.

    With a name the labels are ignored, and an invalid labelSelector silently matches nothing.
    """
    for selector in _selectors(subject):
        labels = selector["labelSelector"]
        if labels.raw and selector["name"].text():
            message = "labelSelector is ignored, because the selector also has a name."
            yield warning(labels, message, "Keep one of the two.")
            continue
        for requirement in labels["matchExpressions"]:
            if problem := requirement_problem(requirement, LABEL_OPERATORS):
                yield error(requirement, f"{problem} It matches nothing.", "Correct the term.")


@rule("karmada/selector-matches-nothing", *PROPAGATION, *OVERRIDE, needs_others=True)
def selector_matches_nothing(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each resource selector matches an object, where the input has objects of its kind.

    A policy that matches nothing is accepted, and gives no event or status.
    """
    for selector in _selectors(subject):
        if any(policies.selected(subject, selector, scope)) or _intended_types(selector):
            continue
        if reason := _why_unmatched(subject, selector, scope):
            message = f"This item of resourceSelectors matches nothing in the input: {reason[0]}."
            yield warning(selector, message, reason[1])
        elif not policies.with_same_kind_and_name(selector, scope) and (
            name := selector["name"].text()
        ):
            message = f"{known(selector['kind'])} '{name}' is not in the input."
            yield unchecked(selector, message, "Check the policy together with what it selects.")


def _why_unmatched(policy: Subject, selector: Field, scope: Scope) -> tuple[str, str] | None:
    namespace, name = policies.selector_namespace(policy, selector), selector["name"].text()
    labels = selector["labelSelector"]
    for other in policies.with_same_kind_and_name(selector, scope)[:_MAX_COMPARED]:
        if not name and not selects(labels, labels_of(other)):
            continue
        if not policies.has_type(selector, other):
            actual = f"apiVersion {other.body['apiVersion'].raw}, kind {other.body['kind'].raw}"
            return f"{other} has {actual}", "Write the same in the selector."
        if other.kind in CLUSTER_SCOPED:
            reason = f"{other} has no namespace", "Remove namespace from the selector."
            return None if policies.is_namespaced(policy) else reason
        if known(selector["namespace"]) != namespace_of(other):
            where = f"{other} is in namespace {namespace_of(other)}, not in {namespace}"
            return where, "Put the policy and the object in one namespace."
    peers = policies.with_same_kind_and_name(selector, scope, any_name=True)[:_MAX_COMPARED]
    peers = [peer for peer in peers if policies.in_namespace(peer, namespace) and not peer.implied]
    if not peers:
        return None
    if name:
        names = [peer.name for peer in peers]
        fix = f"{did_you_mean(name, names)}Name one of: {listed(names, empty='none')}."
        return f"no {known(selector['kind'])} has the name '{name}'", fix
    return _why_unlabelled(labels, peers)


def _why_unlabelled(labels: Field, peers: list[Subject]) -> tuple[str, str]:
    wanted = f"labelSelector {selector_text(labels)}"
    for peer in peers:
        for pod in pod_templates(peer):
            if selects(labels, known_texts(pod.template["metadata"]["labels"])):
                reason = f"{wanted} matches the pod template of {peer}, not its own labels"
                return reason, "Add the labels to the object's metadata.labels."
    held = listed((f"{key}={value}" for key, value in labels_of(peers[0]).items()), empty="none")
    return f"{wanted} does not match the labels of {peers[0]} ({held})", "Make the two agree."


@rule("karmada/policy-shadowed", *PROPAGATION, needs_others=True)
def policy_shadowed(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object that a policy names is not taken by another policy.

    One policy places an object; placements do not add up. A namespaced policy comes before a
    cluster one, then the higher priority, the more precise selector and the first name.
    """
    for selector in _selectors(subject):
        for target in policies.selected(subject, selector, scope) if selector["name"] else ():
            winner = scope.derived(policies.claims)[target][0].policy
            if (winner.kind, winner.name) != (subject.kind, subject.name):
                yield warning(
                    selector,
                    f"{target} is also selected by {winner}, which takes priority, so this "
                    "policy's placement is not used for it.",
                    "Merge the two placements into one policy.",
                )
