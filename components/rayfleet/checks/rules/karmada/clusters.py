"""Cluster objects, and the control plane's other settings."""

from collections.abc import Iterator
from fractions import Fraction
from urllib.parse import urlsplit

from rayfleet.checks.model.accessors import find_one, known, mapping, repeats
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.members import CLUSTER, MEMBER_NAME_FIX, is_member_name
from rayfleet.checks.model.kubernetes.references import keys_of
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.names import LABEL_FORM, is_label_value
from rayfleet.spec.quantity import format_quantity
from rayfleet.wording import listed


def url_host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


@rule("karmada/invalid-cluster", CLUSTER)
def invalid_cluster(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Cluster has a short DNS label as its name, a syncMode, and label values as its location."""
    spec = subject.body["spec"]
    if not is_member_name(subject.name):
        message = f"'{subject.name}' is not a valid name for a Cluster."
        yield error(subject.body["metadata"]["name"], message, MEMBER_NAME_FIX)
    if spec["syncMode"].text() not in ("Push", "Pull"):
        yield error(spec["syncMode"], "syncMode is neither Push nor Pull.", "Set one of them.")
    if spec["zone"].text() and any(spec["zones"]):
        yield error(spec["zone"], "zone cannot co-exist with zones.", "Keep zones.")
    for at in (spec["provider"], spec["region"], spec["zone"], *spec["zones"]):
        if not is_label_value(known(at)) and not is_placeholder(known(at)):
            yield error(at, f"'{at.raw}' is not a valid label value.", f"Use {LABEL_FORM}.")
    for key in ("secretRef", "impersonatorSecretRef"):
        if spec[key] and not (spec[key]["name"].raw and spec[key]["namespace"].raw):
            yield error(spec[key], f"{key} needs both a namespace and a name.", "Set both.")


@rule("karmada/push-credentials", CLUSTER, needs_others=True)
def push_credentials(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Push member has an HTTPS apiEndpoint, and a Secret with `token` and `caBundle`.

    Karmada reads no other keys: not `ca.crt`, and not a kubeconfig.
    """
    spec = subject.body["spec"]
    if spec["syncMode"].text() != "Push":
        return
    for key in ("apiEndpoint", "secretRef"):
        if not spec[key].raw:
            yield error(spec[key], f"A Push member needs {key}.", "Set it, or use Pull.")
    url = known(spec["apiEndpoint"])
    if url and not is_placeholder(url) and not (url.startswith("https://") and url_host(url)):
        yield error(spec["apiEndpoint"], "apiEndpoint is no HTTPS URL.", "Write https://host:port.")
    reference = spec["secretRef"]
    secret = find_one(scope, "Secret", known(reference["name"]), known(reference["namespace"]))
    held = keys_of(secret) if secret else None
    needed = ["token"] if spec["insecureSkipTLSVerification"].flag() else ["token", "caBundle"]
    if held and (missing := [key for key in needed if key not in held]):
        message = f"{secret} lacks the key {listed(missing)}; it has {listed(held, empty='none')}."
        yield error(reference, message, "Store the member's token as token and its CA as caBundle.")


@rule("karmada/member-tls-unverified", CLUSTER)
def member_tls_unverified(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Karmada verifies a member's certificate, since it sends an administrator's token there."""
    at = subject.body["spec"]["insecureSkipTLSVerification"]
    if at.flag():
        message = "insecureSkipTLSVerification hands the member's token to whoever answers."
        yield error(at, message, "Remove it, and put the member's CA in the Secret's caBundle.")


def _first_with_identity(scope: Scope) -> dict[tuple[str, str], Subject]:
    clusters = reversed(list(scope.of_kind(CLUSTER)))
    return {(k, known(c.body["spec"][k])): c for c in clusters for k in ("id", "apiEndpoint")}


@rule("karmada/member-registered-twice", CLUSTER, needs_others=True)
def member_registered_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No two Clusters share an id or an endpoint.

    Only karmadactl checks this. Two names for one cluster fight over the same objects.
    """
    for key in ("id", "apiEndpoint"):
        at = subject.body["spec"][key]
        first = scope.derived(_first_with_identity)[key, known(at)]
        if known(at) and first.name != subject.name and not is_placeholder(at.raw):
            report = error if key == "id" else warning
            yield report(at, f"{first} has the same {key}.", "Register each cluster once.")


@rule("karmada/duplicate-customization", policies.CUSTOMIZATION, needs_others=True)
def duplicate_customization(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each operation on a kind is customized once. The webhook refuses a second one."""
    spec = subject.body["spec"]
    kind, version = policies.selected_kind(spec["target"]), spec["target"]["apiVersion"].raw
    for operation in mapping(spec["customizations"]):
        first = scope.derived(policies.customizations)[kind, operation]
        same_version = first.body["spec"]["target"]["apiVersion"].raw == version
        if first.name != subject.name and same_version and operation != "dependencyInterpretation":
            message = f"{first} already customizes {operation} of {kind}."
            yield error(spec["customizations"][operation], message, "Merge the two.")


@rule("karmada/duplicate-taint", policies.TAINT_POLICY)
def duplicate_taint(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A ClusterTaintPolicy lists each key and effect once."""
    for at in repeats(
        subject.body["spec"]["taints"], lambda t: (t["key"].text(), t["effect"].text())
    ):
        yield error(at, f"Duplicate taint {known(at['key'])}:{known(at['effect'])}.", "Keep one.")


@rule("karmada/quota-assignments", "policy.karmada.io/FederatedResourceQuota")
def quota_assignments(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Static assignments use only the resources in `overall`, and add up to no more than it."""
    spec = subject.body["spec"]
    totals: dict[str, Fraction] = {}
    for assignment in spec["staticAssignments"]:
        for name, at in assignment["hard"].entries():
            totals[name] = totals.get(name, Fraction()) + (at.quantity() or 0)
            if not spec["overall"][name]:
                yield error(at, f"{name} is assigned, and is not in overall.", "Add it there.")
    for name, total in totals.items():
        at = spec["overall"][name]
        if (overall := at.quantity()) is not None and overall < total:
            assigned = format_quantity(name, total)
            message = f"overall has {name} {at.raw}, and staticAssignments add up to {assigned}."
            yield error(at, message, f"Raise it to {assigned}, or assign less.")
