"""Addresses and kubectl commands for reaching a Ray workload, as stack outputs."""

import shlex

from rayfleet.render.ray.ports import HEAD_PORTS, port_numbers
from rayfleet.render.ray.side_by_side import head_service_name, is_side_by_side_cluster
from rayfleet.render.ray.workloads import ray_kind
from rayfleet.render.serve.gateway import serve_service_name
from rayfleet.spec.ray.cluster import RayWorkloadSpec
from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.service import RayServiceSpec

_CLUSTER_NAME_FIELDS = {
    "Service": r"{.spec.selector.ray\.io/cluster}",
    "RayJob": "{.status.rayClusterName}",
    "RayService": "{.status.activeServiceStatus.rayClusterName}",
}


def access_details(name: str, spec: RayWorkloadSpec, context: str | None) -> dict[str, str]:
    details = {"ray_version": spec.version, "python_version": spec.python}
    kind = ray_kind(spec)
    if isinstance(spec, RayJobSpec) and (spec.schedule or spec.ray_cluster):
        return details  # Each run has a name of its own, or is reached through its host.
    kubectl = shlex.join(
        ["kubectl", *(["--context", context] if context else []), "--namespace", spec.namespace]
    )
    head = head_service_name(name, spec)
    dashboard, client = HEAD_PORTS["dashboard"], HEAD_PORTS["client"]
    details |= {
        "dashboard_address": f"http://{head}.{spec.namespace}.svc:{dashboard}",
        "client_address": f"ray://{head}.{spec.namespace}.svc:{client}",
        "port_forward_command": f"{kubectl} port-forward service/{head} {dashboard} {client}",
    }
    if isinstance(spec, RayServiceSpec):
        service, port = serve_service_name(name, spec), port_numbers(spec)["serve"]
        details["serve_address"] = f"http://{service}.{spec.namespace}.svc:{port}"
        if spec.expose:
            details["url"] = f"https://{spec.expose.host}"
        if spec.expose and not spec.expose.gateway:
            details["address_command"] = f"{kubectl} get ingress {name}-rayservice"
    if spec.auth == "token":
        owner = ("Service", head) if is_side_by_side_cluster(spec) else (kind, name)
        details["token_command"] = _token_command(kubectl, *owner, spec.token_secret)
    return details


def _token_command(kubectl: str, kind: str, name: str, own_secret: str | None) -> str:
    if own_secret:
        secret = f"{own_secret} -o 'jsonpath={{.data.auth_token}}'"
    else:
        cluster = name
        if field := _CLUSTER_NAME_FIELDS.get(kind):
            cluster = f"\"$({kubectl} get {kind.lower()} {name} -o 'jsonpath={field}')\""
        secret = f"-l ray.io/cluster={cluster} -o 'jsonpath={{.items[*].data.auth_token}}'"
    return f"{kubectl} get secret {secret} | base64 --decode"
