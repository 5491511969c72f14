"""The values of the karmada chart, and the operator's Karmada object."""

from collections.abc import Iterator

from rayfleet.checks.model.accessors import is_chart, known, mapping
from rayfleet.checks.model.karmada.control_plane import host_values, is_host
from rayfleet.checks.model.karmada.members import MEMBER_NAME_FIX, is_member_name
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.conventions.labels import AWS_LOAD_BALANCER_PREFIX
from rayfleet.wording import listed

OPERATOR_OBJECT = "operator.karmada.io/Karmada"

_HOST_COMPONENTS = ("scheduler", "webhook", "controllerManager", "aggregatedApiServer")


@rule("karmada/chart-version", HELM_RELEASE)
def chart_version(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The karmada chart's version starts with `v`, and its images follow it.

    `karmadaImageVersion` is a YAML anchor, so overriding it changes no image, while the
    components wait for the version that it names. The kubectl and cfssl images default to latest.
    """
    if not is_chart(subject, "karmada"):
        return
    values, version = subject.body["values"], subject.body["version"]
    if known(version)[:1].isdigit():
        message = f"Karmada publishes its charts as v{version.raw}, with the v."
        yield warning(version, message, f"Write v{version.raw}.")
    components = _HOST_COMPONENTS if is_host(subject) else ("agent",)
    wanted = values["karmadaImageVersion"]
    behind = [name for name in components if not values[name]["image"]["tag"]]
    if wanted.text() not in (None, known(version)) and behind:
        message = f"karmadaImageVersion {wanted.raw} does not change the image of {listed(behind)}."
        yield error(wanted, message, "Set each component's image.tag, or the chart's version.")
    for name in ("kubectl", "cfssl") if is_host(subject) else ():
        image = values[name]["image"]
        if image["tag"].text() in (None, "latest") and not image["digest"]:
            message = f"The {name} image is tagged latest, and init containers run it."
            yield warning(image["tag"], message, f"Pin {name}.image.tag.")


@rule("karmada/etcd-storage", HELM_RELEASE, OPERATOR_OBJECT)
def etcd_storage(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Karmada's etcd is external or on a claim.

    The chart defaults to a hostPath and the operator to an emptyDir, so every policy and
    binding is lost with one node.
    """
    lost = "etcd keeps its data in {}, so the control plane is lost with the node."
    if subject.kind == OPERATOR_OBJECT:
        etcd = subject.body["spec"]["components"]["etcd"]
        if not etcd["external"] and not etcd["local"]["volumeData"]["volumeClaim"]:
            fix = "Set local.volumeData.volumeClaim."
            yield warning(etcd, lost.format("an emptyDir or hostPath"), fix)
        return
    values = host_values(subject)
    if values is None or values["etcd"]["mode"].text() == "external":
        return
    etcd = values["etcd"]["internal"]
    if etcd["storageType"].text() != "pvc":
        yield warning(etcd["storageType"], lost.format("a hostPath"), "Set storageType: pvc.")
    elif missing := [key for key in ("storageClass", "size") if not etcd["pvc"][key].raw]:
        report = error if "size" in missing else warning
        yield report(etcd["pvc"], f"etcd's claim has no {listed(missing)}.", "Set both.")


@rule("karmada/replica-count", HELM_RELEASE, needs_others=True)
def replica_count(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """etcd has an odd number of members, and neither it nor the API server outnumbers the nodes.

    The chart requires a node of its own for each replica.
    """
    values = host_values(subject)
    if values is None:
        return
    etcd = values["etcd"]["internal"]["replicaCount"]
    if (count := etcd.integer()) and count % 2 == 0:
        message = f"{count} etcd members survive no more failures than {count - 1}."
        yield warning(etcd, message, "Use an odd number.")
    nodes = sum(pool.max_count for pool in known_pools(scope))
    for at in (etcd, values["apiServer"]["replicaCount"]):
        if nodes and (at.integer() or 1) > nodes:
            message = f"{at.raw} replicas need a node each, and there are at most {nodes}."
            yield error(at, message, "Lower replicaCount, or add nodes.")


@rule("karmada/api-exposure", HELM_RELEASE, OPERATOR_OBJECT, "Service")
def api_exposure(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The load balancer in front of karmada-apiserver passes TLS through, and is not open to all.

    Clients log in with certificates, which a load balancer that ends TLS does not forward.
    """
    spec = subject.body["spec"]
    if subject.kind == "Service":
        if spec["selector"]["app"].raw != "karmada-apiserver":
            return
        kind, annotations = spec["type"], subject.body["metadata"]["annotations"]
    else:
        values = host_values(subject)
        server = spec["components"]["karmadaAPIServer"] if values is None else values["apiServer"]
        kind, annotations = server["serviceType"], server["serviceAnnotations"]
    if kind.text() != "LoadBalancer":
        return
    if annotations[f"{AWS_LOAD_BALANCER_PREFIX}ssl-cert"]:
        message = (
            "The load balancer ends TLS, so client certificates never reach karmada-apiserver."
        )
        yield error(
            annotations[f"{AWS_LOAD_BALANCER_PREFIX}ssl-cert"], message, "Remove the annotation."
        )
    hints = " ".join(f"{key}={value}" for key, value in mapping(annotations).items()).lower()
    ranges = [known(each) for each in spec["loadBalancerSourceRanges"]]
    restricted = (ranges or "source-ranges" in hints) and "0.0.0.0/0" not in (hints + str(ranges))
    if "internal" not in hints and not restricted:
        message = "karmada-apiserver, which controls every member, may be open to the internet."
        yield warning(
            kind,
            message,
            f"Annotate it {AWS_LOAD_BALANCER_PREFIX}scheme: internal, or limit its sources.",
        )


@rule("karmada/agent-values", HELM_RELEASE)
def agent_values(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A Pull member's agent has a valid cluster name and a whole kubeconfig."""
    values = subject.body["values"]
    if not is_chart(subject, "karmada") or values["installMode"].text() != "agent":
        return
    name, kubeconfig = values["agent"]["clusterName"], values["agent"]["kubeconfig"]
    if not is_member_name(name.text() or ""):
        yield error(name, "agent.clusterName is not a valid member name.", MEMBER_NAME_FIX)
    if missing := [key for key in ("server", "caCrt", "crt", "key") if not kubeconfig[key].raw]:
        yield error(kubeconfig, f"agent.kubeconfig lacks {listed(missing)}.", "Set all four.")
    if ".svc" in known(kubeconfig["server"]):
        message = "The server is a Service's name, which resolves only inside the host cluster."
        yield warning(kubeconfig["server"], message, "Use an outside name from its certificate.")
