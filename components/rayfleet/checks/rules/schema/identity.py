"""An object's apiVersion, kind and name."""

from collections.abc import Iterator
from functools import cache

from rayfleet.checks.model.schema.shapes import is_deprecated, shape_of, versions_by_kind
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import nearest, shown

_OUR_DOMAINS = ("ray.io", "volcano.sh", "karmada.io")
_REMOVED_KINDS = {"PodSecurityPolicy": "Use Pod Security Admission labels on the namespace."}


@cache
def _kinds_by_group() -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for kind, versions in versions_by_kind().items():
        for version in versions:
            kinds.setdefault(_group(version), []).append(kind)
    return kinds


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _served_as(kind: str, group: str = "") -> str:
    versions = [v for v in versions_by_kind()[kind] if not is_deprecated(v, kind)]
    return " or ".join([v for v in versions if group and _group(v) == group] or versions)


def _is_misspelt(group: str, kind: str) -> bool:
    """A group with something in front, like azmonitoring.coreos.com, is another project's."""
    meant = nearest(group, map(_group, versions_by_kind()[kind]), cutoff=0.8)
    return meant is not None and not group.endswith(meant)


@rule("schema/unknown-kind", judges_patches=True)
def unknown_kind(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object's apiVersion and kind name something that the API server serves.

    This covers Kubernetes' common groups, KubeRay, Volcano, Kueue, Karpenter, Karmada and the
    Prometheus Operator, and versions that Kubernetes has removed. Other kinds are left alone.
    """
    if not subject.is_object:
        return
    body = subject.body
    api_version, kind = body["apiVersion"].text(), body["kind"].text()
    if subject.partial and not (api_version and kind):
        return  # A patch's target can say which objects it is for.
    if not kind:
        yield error(body["kind"], "The object has no kind.", "Add `kind`.")
    elif not api_version:
        fix = f"Write {_served_as(kind)}." if kind in versions_by_kind() else "Add it."
        yield error(body["apiVersion"], "The object has no apiVersion.", fix)
    elif shape_of(api_version, kind) is None:
        yield from _unserved(subject, api_version, kind)


def _unserved(subject: Subject, api_version: str, kind: str) -> Iterator[Fault]:
    group = _group(api_version)
    message = f"There is no kind {shown(kind)} in version {shown(api_version)}."
    # Only Kubernetes' own groups have no dot.
    ours = "." not in group or group in _kinds_by_group() or group.endswith(_OUR_DOMAINS)
    if group.startswith("karpenter.") and api_version.endswith("/v1beta1"):
        fix = "Move to v1, whose fields differ."
        yield warning(subject.body["apiVersion"], "Karpenter 1.1 and later refuse v1beta1.", fix)
    elif kind in versions_by_kind():
        if ours or _is_misspelt(group, kind):
            yield error(subject.body["apiVersion"], message, f"Write {_served_as(kind, group)}.")
    elif ours and kind in _REMOVED_KINDS:
        yield error(subject.body["kind"], message, _REMOVED_KINDS[kind])
    elif meant := nearest(kind, _kinds_by_group().get(group, ()), 0.85 if "." in group else 0.8):
        yield error(subject.body["kind"], message, f"Did you mean '{meant}'?")
    elif group.endswith(_OUR_DOMAINS) and group in _kinds_by_group():
        # The table has every kind of Karmada's policies. Other groups are shared among projects.
        yield (warning if group == "policy.karmada.io" else unchecked)(
            subject.body["kind"],
            f"The pinned version of {group} has no kind {shown(kind)}.",
            "Make sure that the cluster has its CRD.",
        )


@rule("schema/deprecated-version", judges_patches=True)
def deprecated_version(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object does not use a deprecated apiVersion.

    `ray.io/v1alpha1` lacks every field that was added since, and may be removed.
    """
    if subject.kind.startswith("ray.io/"):
        api_version, kind = subject.body["apiVersion"], subject.body["kind"].text() or ""
        if is_deprecated(api_version.text() or "", kind):
            yield warning(
                api_version, f"{api_version.text()} is deprecated.", f"Write {_served_as(kind)}."
            )


@rule("schema/missing-name")
def missing_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An object has a name.

    The API server requires `metadata.name` or `metadata.generateName`.
    """
    if subject.is_object and not subject.name:
        body = subject.body
        name = body["metadata"]["name"]
        if shape_of(body["apiVersion"].text(), body["kind"].text()) and name.raw in (None, ""):
            yield error(name, "The object has no name.", "Add `metadata.name`.")
