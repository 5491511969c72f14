"""What Karpenter's CRDs and controllers ask beyond the types of the fields."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import did_you_mean, is_chart, items, known, mapping
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.version_numbers import parse_version
from rayfleet.spec.cron import schedule_fault
from rayfleet.spec.problems import choices, shown
from rayfleet.spec.quantity import GPU
from rayfleet.versions import KARPENTER_CHART

_FAMILIES = {
    name.lower(): name
    for name in ("AL2", "AL2023", "Bottlerocket", "Windows2019", "Windows2022", "Windows2025")
}
_IMAGE_DISKS = {"AL2": "/dev/xvda", "AL2023": "/dev/xvda", "Bottlerocket": "/dev/xvdb"}
_LIMITED = ("cpu", "memory", GPU, "nodes", "pods", "ephemeral-storage")
_OWN_TAGS = (
    "eks:eks-cluster-name",
    "kubernetes.io/cluster",
    "karpenter.sh/nodepool",
    "karpenter.sh/nodeclaim",
    "karpenter.k8s.aws/ec2nodeclass",
)


def _refused(at: Field, what: str, fix: str) -> Fault:
    return error(at, f"The API server refuses {what}.", fix)


@rule("karpenter/invalid-node-pool", kinds.NODE_POOL, needs_others=True)
def invalid_node_pool(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A NodePool passes its CRD's validation, and names an EC2NodeClass that exists.

    A budget has both `schedule` and `duration` or neither. A NodePool whose class is missing
    launches nothing, which is reported where the input has only other classes.
    """
    spec = subject.body["spec"]
    for budget in spec["disruption"]["budgets"]:
        if bool(budget["schedule"]) != bool(budget["duration"]):
            yield _refused(budget, "a budget with only one of schedule and duration", "Set both.")
        elif (schedule := budget["schedule"].text()) and (fault := schedule_fault(schedule)):
            yield warning(
                budget["schedule"],
                f"Karpenter cannot read this schedule, and then disrupts no node: {fault}.",
                'Write five fields in UTC, like "0 9 * * mon-fri".',
            )
    for key, at in spec["limits"].entries():
        if key not in _LIMITED and not re.fullmatch(r"[\w.-]+\.\w+/.+|hugepages-.+", str(key)):
            message = f"No node has the resource {shown(key)}, so this limits nothing."
            yield warning(at, message, choices(str(key), _LIMITED))
    for one in spec["template"]["spec"]["requirements"]:
        operator, values = one["operator"].text(), list(one["values"])
        if operator == "In" and len(values) < (least := one["minValues"].integer() or 1):
            yield _refused(one["values"], f"In with fewer than {least} values", "List more.")
        elif operator in ("Gt", "Lt", "Gte", "Lte") and not (
            len(values) == 1 and (values[0].text() or "0").isdecimal()
        ):
            yield _refused(one["values"], f"{operator} without exactly one number", "Give one.")
    if spec["replicas"]:
        others = (at for key, at in spec["limits"].entries() if key != "nodes")
        for at in filter(None, (spec["weight"], *others)):
            yield _refused(at, f"{at.path[-1]} on a NodePool with replicas", "Remove it.")
    reference = spec["template"]["spec"]["nodeClassRef"]
    names = [one.name for one in scope.of_kind(kinds.EC2_NODE_CLASS)]
    name = known(reference["name"])
    if reference["kind"].raw == "EC2NodeClass" and name and names and name not in names:
        message = f"The EC2NodeClass {shown(name)} is not in the input. Without it, no node starts."
        yield warning(reference["name"], message, did_you_mean(name, names).strip() or "Add it.")
    for key, wanted in zip(("group", "kind"), kinds.EC2_NODE_CLASS.split("/"), strict=True):
        if name in names and known(reference[key]) not in ("", wanted):
            message = "Karpenter on AWS ignores a NodePool with another class than an EC2NodeClass."
            yield warning(reference[key], message, f"Write {wanted}.")
    if re.fullmatch("(0+[hms])+", known(age := spec["template"]["spec"]["expireAfter"])):
        yield error(age, "Each node expires before a pod starts on it.", "Write Never, or an age.")


@rule("karpenter/invalid-node-class", kinds.EC2_NODE_CLASS)
def invalid_node_class(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An EC2NodeClass passes its CRD's validation, and suits its image.

    It has one of `role` and `instanceProfile`, as a name. An alias stands alone, and without one
    `amiFamily` is needed. Amazon Linux 2023 has no bootstrap.sh, and Bottlerocket keeps images on
    its second disk.
    """
    spec = subject.body["spec"]
    if subject.body["apiVersion"].raw != "karpenter.k8s.aws/v1":
        return
    identities = [spec[key] for key in ("role", "instanceProfile") if spec[key]]
    if len(identities) != 1:
        yield _refused(spec["role"], "anything but one of role and instanceProfile", "Give one.")
    for at in identities:
        if known(at).startswith("arn:"):
            message = f"{at.path[-1]} is an ARN, and Karpenter takes a name."
            yield error(at, message, "Keep only what follows the last /.")
    for key in ("subnetSelectorTerms", "securityGroupSelectorTerms"):
        if spec[key].raw == [] or {} in (term.raw for term in items(spec[key])):
            yield _refused(spec[key], f"empty {key}", "Select by tags or id.")
    for key, at in spec["tags"].entries():
        if key in _OWN_TAGS or str(key).startswith(f"{_OWN_TAGS[1]}/"):
            yield _refused(at, f"the tag {key}, which Karpenter sets itself", "Remove it.")
    soft, periods = (spec["kubelet"][key] for key in ("evictionSoft", "evictionSoftGracePeriod"))
    if mapping(soft).keys() != mapping(periods).keys():
        what = "evictionSoft and evictionSoftGracePeriod with different keys"
        yield _refused(soft or periods, what, "Give each signal both.")
    yield from _image(spec)


def _image(spec: Field) -> Iterator[Fault]:
    terms, family = list(spec["amiSelectorTerms"]), spec["amiFamily"].text()
    alias = next((term["alias"] for term in terms if term["alias"]), None)
    if alias is not None:
        name, _, version = (alias.text() or "").partition("@")
        if name not in _FAMILIES or not version:
            fix = f"Write family@version, such as al2023@latest. {choices(name, list(_FAMILIES))}"
            yield _refused(alias, f"the alias {shown(alias.raw)}", fix)
        elif family not in (None, "Custom", _FAMILIES[name]):
            yield _refused(spec["amiFamily"], f"amiFamily {family} for {name}", "Remove it.")
        if len(terms) > 1 or len(mapping(terms[0])) > 1:
            yield _refused(alias, "an alias beside other amiSelectorTerms", "Keep one.")
        family = family or _FAMILIES.get(name)
    elif terms and not family:
        yield _refused(spec["amiFamily"], "images with no alias and no amiFamily", "Set amiFamily.")
    if family == "AL2023" and "/etc/eks/bootstrap.sh" in known(spec["userData"]):
        message = "userData names /etc/eks/bootstrap.sh, which fails on Amazon Linux 2023."
        yield warning(spec["userData"], message, "Remove it: Karpenter writes a NodeConfig.")
    disks = list(spec["blockDeviceMappings"])
    for ebs in (disk["ebs"] for disk in disks):
        if type(ebs.raw) is dict and not (ebs["volumeSize"] or ebs["snapshotID"]):
            yield _refused(ebs, "a disk with neither volumeSize nor snapshotID", "Give one.")
    wanted = _IMAGE_DISKS.get(family or "")
    sized = [disk["deviceName"].text() for disk in disks]
    if wanted and sized and wanted not in sized and not spec["instanceStorePolicy"]:
        yield warning(
            disks[0]["deviceName"],
            f"{family} keeps images on {wanted}, which keeps its default size.",
            f"Give the size to the deviceName {wanted}.",
        )


@rule("karpenter/invalid-chart-values", HELM_RELEASE)
def invalid_chart_values(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Karpenter's chart has the cluster's name, and its settings where version 1 reads them.

    It ignores `settings.aws`. Without `interruptionQueue`, spot nodes end with no drain.
    """
    version = parse_version(known(subject.body["version"]))
    if not is_chart(subject, KARPENTER_CHART.name) or (version or ()) < (1,):
        return
    settings = subject.body["values"]["settings"]
    for at in filter(None, (settings["aws"], settings["interruptionQueueName"])):
        fix = "Use settings.clusterName and settings.interruptionQueue."
        yield warning(at, f"Since 0.33 the chart ignores settings.{at.path[-1]}.", fix)
    if not settings["clusterName"].raw:
        message = "Karpenter does not start without settings.clusterName."
        yield warning(settings["clusterName"], message, "Set it.")
