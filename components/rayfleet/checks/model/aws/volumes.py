"""The EBS volumes that workloads and charts claim."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.kinds import CLAIM
from rayfleet.checks.model.accessors import having, is_chart, items, known, known_texts
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.checks.templates import pod_templates
from rayfleet.versions import KARMADA_CHART, PROMETHEUS_STACK_CHART

_EBS_DRIVER = "ebs.csi.aws.com"
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


class EbsClaim(NamedTuple):
    at: Field
    pod: Field
    """What holds the selector, affinity and tolerations of the pods that mount it."""
    size: Field
    copies: Field
    """Absent for one."""

    @property
    def total_bytes(self) -> Fraction:
        return (self.size.quantity() or Fraction()) * (self.copies.integer() or 1)


def ebs_claims(subject: Subject, scope: Scope) -> list[EbsClaim]:
    """Those whose storage class is in the scope, and is one of the EBS driver."""
    classes = scope.derived(_ebs_classes)
    found = _claims(subject, scope) if classes else ()
    return [claim for storage_class, claim in found if storage_class in classes]


def _ebs_classes(scope: Scope) -> set[str | None]:
    """None stands for the default class."""
    names: set[str | None] = set()
    for one in scope.of_kind("storage.k8s.io/StorageClass"):
        if known(one.body["provisioner"]) == _EBS_DRIVER:
            annotations = known_texts(one.body["metadata"]["annotations"])
            names |= {one.name, None} if annotations.get(_DEFAULT_CLASS) == "true" else {one.name}
    return names


def _claims(subject: Subject, scope: Scope) -> Iterator[tuple[str | None, EbsClaim]]:
    if subject.kind == HELM_RELEASE:
        yield from _chart_claims(subject)
    spec = subject.body["spec"]
    for template in items(spec["volumeClaimTemplates"]):
        yield _of_spec(template, template["spec"], spec["template"]["spec"], spec["replicas"])
    for pod in pod_templates(subject):
        for volume in having(items(pod.spec["volumes"]), "persistentVolumeClaim"):
            claim = scope.find(CLAIM, known(volume["claimName"]), subject.namespace)
            if claim and not claim.body["spec"]["volumeName"]:
                yield _of_spec(volume, claim.body["spec"], pod.spec, Field(None))


def _chart_claims(release: Subject) -> Iterator[tuple[str | None, EbsClaim]]:
    values = release.body["values"]
    if is_chart(release, PROMETHEUS_STACK_CHART.name):
        for server, key in (("prometheus", "storageSpec"), ("alertmanager", "storage")):
            pod = values[server][f"{server}Spec"]
            template = pod[key]["volumeClaimTemplate"]
            if template and values[server]["enabled"].raw is not False:
                yield _of_spec(template, template["spec"], pod, pod["replicas"])
    elif is_chart(release, KARMADA_CHART.name):
        etcd = values["etcd"]["internal"]
        if etcd["storageType"].raw == "pvc":
            claim = EbsClaim(etcd["pvc"], etcd, etcd["pvc"]["size"], etcd["replicaCount"])
            yield known(etcd["pvc"]["storageClass"]) or None, claim


def _of_spec(at: Field, spec: Field, pod: Field, copies: Field) -> tuple[str | None, EbsClaim]:
    size = spec["resources"]["requests"]["storage"]
    return spec["storageClassName"].text(), EbsClaim(at, pod, size, copies)
