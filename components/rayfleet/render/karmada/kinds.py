"""CRDs and resource interpreters that let Karmada propagate Ray's and Volcano's kinds."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from rayfleet.render.bundle import Manifest
from rayfleet.render.objects import kubernetes_object

_ORIGIN = ("karmada",)
_STATUS = ("statusReflection", "statusAggregation", "healthInterpretation")
_WORKLOAD = ("replicaResource", "replicaRevision", "retention", "dependencyInterpretation")


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    script: str
    """The file under lua/ that reads this kind's fields."""
    state: str
    short_name: str | None = None
    is_workload: bool = True


RAY_KINDS = (
    Kind("ray.io/v1", "RayCluster", "ray", ".status.state"),
    Kind("ray.io/v1", "RayJob", "ray", ".status.jobDeploymentStatus"),
    Kind("ray.io/v1", "RayCronJob", "ray", ".status.lastScheduleTime"),
    Kind("ray.io/v1", "RayService", "ray", ".status.serviceStatus"),
)
VOLCANO_KINDS = (
    Kind("batch.volcano.sh/v1alpha1", "Job", "volcano_job", ".status.state.phase", "vcjob"),
    Kind("scheduling.volcano.sh/v1beta1", "Queue", "queue", ".status.state", "q", False),
)


def fleet_kinds(*, ray: bool, volcano: bool) -> list[Kind]:
    return [*(RAY_KINDS if ray else ()), *(VOLCANO_KINDS if volcano else ())]


def render_definition(kind: Kind) -> Manifest:
    """A CRD with no schema, so it drops no field of a newer operator. Members validate."""
    group, version = kind.api_version.split("/")
    plural = f"{kind.name.lower()}s"
    columns = {"State": kind.state, "Members": ".status.placedOn"}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        },
        "additionalPrinterColumns": [
            {"name": name, "type": "string", "jsonPath": path} for name, path in columns.items()
        ],
    }
    short_names = {"shortNames": [kind.short_name]} if kind.short_name else {}
    spec = {
        "group": group,
        "scope": "Namespaced" if kind.is_workload else "Cluster",
        "names": {"kind": kind.name, "plural": plural, **short_names},
        "versions": [served],
    }
    api_version, name = "apiextensions.k8s.io/v1", f"{plural}.{group}"
    body = kubernetes_object(api_version, "CustomResourceDefinition", name, spec=spec)
    return Manifest(body, _ORIGIN)


def render_interpreter(kind: Kind) -> Manifest:
    customizations = {
        operation: {"luaScript": "\n".join(map(_lua, ("prelude", kind.script, operation)))}
        for operation in (*_STATUS, *(_WORKLOAD if kind.is_workload else ()))
    }
    body = kubernetes_object(
        "config.karmada.io/v1alpha1",
        "ResourceInterpreterCustomization",
        f"rayfleet-{kind.name.lower()}",
        spec={
            "target": {"apiVersion": kind.api_version, "kind": kind.name},
            "customizations": customizations,
        },
    )
    return Manifest(body, _ORIGIN)


@cache
def _lua(name: str) -> str:
    return (files(__package__) / "lua" / f"{name}.lua").read_text(encoding="utf-8")
