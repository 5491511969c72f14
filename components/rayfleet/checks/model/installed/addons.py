"""The pods of EKS's add-ons.

EKS publishes no manifests for them. The defaults are those of the charts that the add-ons are built
from, and for CoreDNS and kube-proxy those of Kubernetes' own manifests.
"""

from collections.abc import Callable, Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.installed.devices import CONTROL_PLANE, CRITICAL_ADDONS, ON_GPU_NODES
from rayfleet.checks.model.installed.values import (
    ON_LINUX,
    Controller,
    container,
    controller,
    daemon_set,
    extra,
    first_set,
    is_on,
    requests,
    with_defaults,
)
from rayfleet.render.bundle import Data

_ANY_TAINT = [{"operator": "Exists"}]
_EVERYWHERE = {"nodeSelector": ON_LINUX, "tolerations": _ANY_TAINT}
_CSI_DEFAULTS = {
    "controller": {"replicaCount": 2, "nodeSelector": ON_LINUX, "tolerations": [CRITICAL_ADDONS]},
    "node": {"tolerateAllTaints": True, "nodeSelector": ON_LINUX},
}
_CSI_PLUGIN, _CSI_SIDECAR = requests("10m", "40Mi"), requests("10m", "32Mi")
_NODE_SIDECARS = ("nodeDriverRegistrar", "livenessProbe")
_CNI_PORT, _POLICY_AGENT_PORT, _DCGM_PORT = 61678, 8162, 5555


def _coredns(values: Field) -> Iterator[Controller]:
    defaults = requests("100m", "70Mi") | {
        "replicaCount": 2,
        "autoScaling": {"minReplicas": 2},
        "tolerations": [CONTROL_PLANE, CRITICAL_ADDONS],
    }
    values = with_defaults(values, defaults)
    scaling = values["autoScaling"]
    replicas = scaling["minReplicas"] if is_on(scaling["enabled"]) else values["replicaCount"]
    yield controller("coredns", values, replicas=replicas)


def _metrics_server(values: Field) -> Iterator[Controller]:
    defaults = requests("100m", "200Mi") | {"replicas": 2, "tolerations": [CRITICAL_ADDONS]}
    values = with_defaults(values, defaults)
    yield controller("metrics-server", values, replicas=values["replicas"])


def _kube_proxy(values: Field) -> Iterator[Controller]:
    yield daemon_set("kube-proxy", with_defaults(values, requests("100m") | _EVERYWHERE))


def _pod_identity_agent(values: Field) -> Iterator[Controller]:
    yield daemon_set("eks-pod-identity-agent", with_defaults(values, _EVERYWHERE))


def _vpc_cni(values: Field) -> Iterator[Controller]:
    defaults = requests("25m") | _EVERYWHERE | {"nodeAgent": {"enabled": True}}
    values = with_defaults(values, defaults)
    agent, size = values["nodeAgent"], values["resources"]
    containers = [container(size, ports=[_CNI_PORT])]
    if is_on(agent["enabled"]):
        own_size = first_set(agent["resources"], size)
        containers.append(container(own_size, ports=[_POLICY_AGENT_PORT]))
    yield daemon_set("aws-node", values, containers=containers, hostNetwork=True)


def _monitoring_agent(values: Field) -> Iterator[Controller]:
    agent = with_defaults(values["nodeAgent"], requests("10m", "30Mi") | _EVERYWHERE)
    yield daemon_set("eks-node-monitoring-agent", agent)
    server = with_defaults(values["dcgmAgent"], {"affinity": ON_GPU_NODES})
    containers = [container(server["resources"], ports=[_DCGM_PORT])]
    yield daemon_set("dcgm-server", server, containers=containers, hostNetwork=True)


def _csi_driver(
    name: str, controller_sidecars: tuple[str, ...], defaults: Data
) -> Callable[[Field], Iterator[Controller]]:
    """The three drivers' charts have one layout. A sidecar without a size gets its plugin's."""

    def pods(values: Field) -> Iterator[Controller]:
        values = with_defaults(with_defaults(values, defaults), _CSI_DEFAULTS)

        def containers(at: Field, sidecars: tuple[str, ...]) -> list[Data]:
            sizes = (values["sidecars"][sidecar]["resources"] for sidecar in sidecars)
            own = at["resources"]
            return [container(own), *(container(first_set(size, own)) for size in sizes)]

        main, node = values["controller"], values["node"]
        if not is_on(values["nodeComponentOnly"]):
            yield controller(
                f"{name}-csi-controller",
                main,
                replicas=main["replicaCount"],
                containers=containers(main, (*controller_sidecars, "livenessProbe")),
            )
        yield daemon_set(
            f"{name}-csi-node",
            node,
            containers=containers(node, _NODE_SIDECARS),
            tolerations=_ANY_TAINT
            if is_on(node["tolerateAllTaints"])
            else extra(node["tolerations"]),
        )

    return pods


def _csi_sizes(*small_sidecars: str) -> Data:
    sidecars = dict.fromkeys((*_NODE_SIDECARS, *small_sidecars), _CSI_SIDECAR)
    return {"controller": _CSI_PLUGIN, "node": _CSI_PLUGIN, "sidecars": sidecars}


ADDONS: dict[str, Callable[[Field], Iterator[Controller]]] = {
    "aws-ebs-csi-driver": _csi_driver("ebs", ("provisioner", "attacher", "resizer"), _csi_sizes()),
    "aws-efs-csi-driver": _csi_driver("efs", ("csiProvisioner",), {}),
    "aws-fsx-csi-driver": _csi_driver(
        "fsx", ("provisioner", "resizer"), _csi_sizes("provisioner", "resizer")
    ),
    "coredns": _coredns,
    "eks-node-monitoring-agent": _monitoring_agent,
    "eks-pod-identity-agent": _pod_identity_agent,
    "kube-proxy": _kube_proxy,
    "metrics-server": _metrics_server,
    "vpc-cni": _vpc_cni,
}
