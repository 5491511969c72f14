"""What the API server asks of the fields of one type together, wherever that type is used."""

from collections.abc import Iterator

from rayfleet.checks.faults.schema.conditions import Relation, has, in_order, needs, one_of, only
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import having, known, mapping, repeats, strings
from rayfleet.checks.model.kubernetes.syntax import LABEL_OPERATORS, requirement_problem
from rayfleet.checks.rule import Fault, error
from rayfleet.wording import listed

_SOURCES = ("configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef")
_VOLUME_FIELDS = ("name", "namespace", "uid", "labels", "annotations")


def _requirement(field: Field) -> Iterator[Fault]:
    if problem := requirement_problem(field, LABEL_OPERATORS):
        yield error(field, problem, "Correct the term.")


def _controller(spec: Field) -> Iterator[Fault]:
    selector = spec["selector"]
    if type(selector.raw) is dict and not any(selector.raw.values()):
        yield error(selector, "The selector is empty.", "Select the template's labels.")
    if at := spec["template"]["spec"]["activeDeadlineSeconds"]:
        yield error(at, "Only a Pod or a job's pods may have a deadline.", "Remove it.")


def _progress(spec: Field) -> Iterator[Fault]:
    at, ready = spec["progressDeadlineSeconds"], spec["minReadySeconds"]
    deadline = at.integer() if at else 600
    if deadline is not None and deadline <= (ready.integer() or 0):
        message = f"The deadline of {deadline} s is not above minReadySeconds."
        yield error(at or ready, message, "Raise progressDeadlineSeconds.")


def _some_step(update: Field) -> Iterator[Fault]:
    if all(update[key].raw in (0, "0%") for key in ("maxSurge", "maxUnavailable")):
        message = "maxSurge and maxUnavailable are both 0."
        yield error(update["maxUnavailable"], message, "Raise one of them.")


def _at_most_all(field: Field) -> Iterator[Fault]:
    for at in having([field], "maxUnavailable") + having([field], "minAvailable"):
        share = known(at).removesuffix("%")
        if share != at.raw and share.isdecimal() and float(share) > 100:
            yield error(at, f"{at.raw} is more than all of the pods.", "Use at most 100%.")


def _failure_policy(spec: Field) -> Iterator[Fault]:
    pod = spec["template"]["spec"]
    for codes in having(spec["podFailurePolicy"]["rules"], "onExitCodes"):
        names = [one["name"].text() for one in (*pod["containers"], *pod["initContainers"])]
        if (at := codes["containerName"]) and at.text() not in names:
            yield error(at, f"The pod has no container '{at.raw}'.", "Name one that it has.")
        values = [value.integer() or 0 for value in codes["values"]]
        if values != sorted(values) or (0 in values and codes["operator"].raw == "In"):
            message = "The exit codes are out of order, or have 0 with the operator In."
            yield error(codes["values"], message, "List codes of failure, in rising order.")


def _index_count(spec: Field) -> Iterator[Fault]:
    """Both counts are 1 where neither is set."""
    if spec["parallelism"]:
        yield from needs("completions", where="completionMode=Indexed")(spec)


def _host_ports(pod: Field) -> Iterator[Fault]:
    ports = (port for ports in having(pod["containers"], "ports") for port in ports)

    def address(port: Field) -> tuple[object, ...]:
        number = port["hostPort"].integer()
        return (number, known(port["protocol"]) or "TCP", known(port["hostIP"])) if number else ()

    for port in repeats(ports, address):
        yield error(port["hostPort"], "The pod has this hostPort twice.", "Keep one.")


def _pod_resources(pod: Field) -> Iterator[Fault]:
    for amounts in (pod["resources"]["requests"], pod["resources"]["limits"]):
        for name, at in amounts.entries():
            if name not in ("cpu", "memory") and not str(name).startswith("hugepages-"):
                yield error(at, f"A whole pod cannot ask for {name}.", "Move it to a container.")


def _escalation(context: Field) -> Iterator[Fault]:
    at = context["allowPrivilegeEscalation"]
    if at.raw is False and (
        context["privileged"].raw is True
        or "CAP_SYS_ADMIN" in strings(context["capabilities"]["add"])
    ):
        message = "It cannot be false for a privileged container, or one with CAP_SYS_ADMIN."
        yield error(at, message, "Remove one of the two.")


def _pod_field(file: Field) -> Iterator[Fault]:
    at, allowed = file["fieldRef"]["fieldPath"], [f"metadata.{key}" for key in _VOLUME_FIELDS]
    if known(at) and known(at).partition("[")[0] not in allowed:
        yield error(at, f"A volume cannot hold '{at.raw}'.", f"Use {listed(allowed)}.")


def _service(service: Field) -> Iterator[Fault]:
    """KubeRay completes a Service that is part of a Ray object."""
    if service.path:
        return
    spec = service["spec"]
    is_exposed, is_headless = has(spec, "type=NodePort|LoadBalancer"), has(spec, "clusterIP=None")
    if is_headless and is_exposed:
        yield error(spec["clusterIP"], "A Service of this type cannot be headless.", "Remove it.")
    if not (is_headless or has(spec, "type=ExternalName")):
        yield from needs("ports")(spec)
    for at in having(spec["ports"], "nodePort") if has(spec, "type=|ClusterIP") else ():
        if at.raw:
            yield error(at, "A Service of type ClusterIP has no nodePort.", "Set type: NodePort.")
    yield from needs("externalName", where="type=ExternalName")(spec)
    yield from only("loadBalancerSourceRanges", "loadBalancerClass", where="type=LoadBalancer")(
        spec
    )


def _storage(spec: Field) -> Iterator[Fault]:
    size = spec["capacity"]["storage"] or spec["resources"]["requests"]["storage"]
    modes = set(strings(spec["accessModes"]))
    if (amount := size.quantity()) is not None and amount <= 0:
        yield error(size, "The size must be above 0.", "Write one like 10Gi.")
    if "ReadWriteOncePod" in modes and len(modes) > 1:
        yield error(spec["accessModes"], "ReadWriteOncePod must stand alone.", "Keep one mode.")


def _volume_source(spec: Field) -> Iterator[Fault]:
    others = ("capacity", "claimRef", "nodeAffinity")
    sources = [k for k, value in mapping(spec).items() if type(value) is dict and k not in others]
    if len(sources) != 1:
        message = f"The volume has {listed(sources, empty='no source')}."
        yield error(spec, message, "Give it one source, such as csi or nfs.")


_ROLLS = only("rollingUpdate", where="type=|RollingUpdate")
_NAMED, _HAS_SPEC = (needs("name"),), (needs("spec"),)
_HAS_PODS = needs("template.spec.containers")
_PROFILE = (
    needs("localhostProfile", where="type=Localhost"),
    only("localhostProfile", where="type=Localhost"),
)
_BY_TYPE: dict[str, tuple[Relation, ...]] = {
    **dict.fromkeys(("apps/v1.Deployment", "apps/v1.StatefulSet", "apps/v1.DaemonSet"), _HAS_SPEC),
    **dict.fromkeys(("batch/v1.Job", "batch/v1.JobTemplateSpec"), _HAS_SPEC),
    **{f"ray/v1.Ray{kind}": _HAS_SPEC for kind in ("Cluster", "Job", "Service", "CronJob")},
    "core/v1.Pod": (needs("spec.containers"),),
    **dict.fromkeys(("core/v1.PersistentVolume", "core/v1.PersistentVolumeClaim"), _HAS_SPEC),
    "apps/v1.DaemonSetSpec": (_controller, _HAS_PODS),
    "apps/v1.DeploymentSpec": (_controller, _HAS_PODS, _progress),
    "apps/v1.DeploymentStrategy": (_ROLLS,),
    "apps/v1.ReplicaSetSpec": (_controller, _HAS_PODS),
    "apps/v1.RollingUpdateDeployment": (_some_step, _at_most_all),
    "apps/v1.StatefulSetSpec": (_controller, _HAS_PODS),
    "apps/v1.StatefulSetUpdateStrategy": (_ROLLS,),
    "autoscaling/v1.HorizontalPodAutoscalerSpec": (in_order("minReplicas", "maxReplicas"),),
    "autoscaling/v2.HorizontalPodAutoscalerSpec": (in_order("minReplicas", "maxReplicas"),),
    "batch/v1.JobSpec": (
        _HAS_PODS,
        _failure_policy,
        only("podFailurePolicy", where="template.spec.restartPolicy=Never"),
        only("backoffLimitPerIndex", "successPolicy", where="completionMode=Indexed"),
        _index_count,
    ),
    "batch/v1.PodFailurePolicyRule": (one_of("onExitCodes", "onPodConditions"),),
    "core/v1.AppArmorProfile": _PROFILE,
    "core/v1.ConfigMapEnvSource": _NAMED,
    "core/v1.ConfigMapKeySelector": _NAMED,
    "core/v1.ConfigMapVolumeSource": _NAMED,
    "core/v1.DownwardAPIVolumeFile": (one_of("fieldRef", "resourceFieldRef"), _pod_field),
    "core/v1.EnvFromSource": (one_of("configMapRef", "secretRef"),),
    "core/v1.EnvVarSource": (one_of(*_SOURCES),),
    "core/v1.ExecAction": (needs("command"),),
    "core/v1.LifecycleHandler": (one_of("exec", "httpGet", "tcpSocket", "sleep"),),
    "core/v1.LimitRangeItem": (
        in_order("min", "defaultRequest", "default", "max"),
        only("default", "defaultRequest", where="type=Container|PersistentVolumeClaim"),
    ),
    "core/v1.PersistentVolumeClaimSpec": (
        needs("accessModes", "resources.requests.storage"),
        _storage,
    ),
    "core/v1.PersistentVolumeSpec": (
        needs("accessModes", "capacity.storage"),
        _storage,
        _volume_source,
    ),
    "core/v1.PodDNSConfigOption": _NAMED,
    "core/v1.PodSpec": (
        _host_ports,
        _pod_resources,
        needs("dnsConfig.nameservers", where="dnsPolicy=None"),
    ),
    "core/v1.SeccompProfile": _PROFILE,
    "core/v1.SecretEnvSource": _NAMED,
    "core/v1.SecretKeySelector": _NAMED,
    "core/v1.SecretVolumeSource": (needs("secretName"),),
    "core/v1.SecurityContext": (_escalation,),
    "core/v1.Service": (_service,),
    "core/v1.TopologySpreadConstraint": (
        only("minDomains", where="whenUnsatisfiable=DoNotSchedule"),
    ),
    "meta/v1.LabelSelectorRequirement": (_requirement,),
    "networking/v1.IngressBackend": (one_of("service", "resource"),),
    "networking/v1.IngressServiceBackend": (needs("port"),),
    "networking/v1.ServiceBackendPort": (one_of("name", "number"),),
    "policy/v1.PodDisruptionBudgetSpec": (
        one_of("minAvailable", "maxUnavailable", or_none=True),
        _at_most_all,
    ),
}
RELATIONS = {tuple(name.split(".")): relations for name, relations in _BY_TYPE.items()}
"""By package and name."""
