"""The CRDs of the sandbox's programs, generated from the Go types of the pinned modules."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.programs import go
from rayfleet.sandbox.programs.cache import digest_of, fill_once, log_of, run_logged
from rayfleet.sandbox.programs.catalogue import (
    KARMADA_MODULE,
    KARPENTER_MODULE,
    KUBERAY_MODULE,
    KUEUE_MODULE,
    VOLCANO_MODULE,
    GoModule,
)
from rayfleet.sandbox.programs.locate import program_path
from rayfleet.sources.cache import cache_folder

_OPTIONS = "crd:maxDescLen=0,generateEmbeddedObjectMeta=true,allowDangerousTypes=true"
_VOLCANO_APIS = ("batch", "bus", "config", "flow", "nodeinfo", "shard", "topology")
_API_PACKAGES = {
    KUBERAY_MODULE: ["github.com/ray-project/kuberay/ray-operator/apis/ray/..."],
    VOLCANO_MODULE: [
        "volcano.sh/apis/pkg/apis/scheduling/v1beta1",
        *(f"volcano.sh/apis/pkg/apis/{group}/v1alpha1" for group in _VOLCANO_APIS),
    ],
}
_KARMADA_APIS = ("apps", "autoscaling", "config", "networking", "policy", "remedy", "work")
_KARMADA_PACKAGES = {
    KARMADA_MODULE: [
        "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1",
        *(f"github.com/karmada-io/karmada/pkg/apis/{group}/..." for group in _KARMADA_APIS),
    ]
}
_KUEUE_PACKAGES = {KUEUE_MODULE: ["sigs.k8s.io/kueue/apis/kueue/..."]}
_KARPENTER_PACKAGES = {
    KARPENTER_MODULE: [
        "sigs.k8s.io/karpenter/pkg/apis/v1",
        "sigs.k8s.io/karpenter/pkg/apis/v1alpha1",
        "github.com/aws/karpenter-provider-aws/pkg/apis/v1",
    ]
}


def crd_folder() -> Path:
    """One `<group>_<plural>.json` for each CRD of KubeRay and Volcano."""
    return _folder(_API_PACKAGES, "KubeRay and Volcano")


def karmada_crd_folder() -> Path:
    return _folder(_KARMADA_PACKAGES, "Karmada")


def kueue_crd_folder() -> Path:
    return _folder(_KUEUE_PACKAGES, "Kueue")


def karpenter_crd_folder() -> Path:
    return _folder(_KARPENTER_PACKAGES, "Karpenter")


def _folder(apis: dict[GoModule, list[str]], title: str) -> Path:
    inputs = [(go.folder_of(module).name, packages) for module, packages in apis.items()]
    folder = cache_folder() / "crds" / digest_of((_OPTIONS, inputs))
    return fill_once(folder, lambda: _generate(folder, apis, title))


def _generate(folder: Path, apis: dict[GoModule, list[str]], title: str) -> None:
    generator, compiler = program_path("controller-gen"), program_path("go")
    announce(f"Generating the CRDs of {title}.")
    scratch = folder / "scratch"
    for module, packages in apis.items():
        go.copy_sources(module, scratch / module.name)
        run_logged(
            [generator, _OPTIONS, *(f"paths={path}" for path in packages), "output:crd:dir=crds"],
            log_of(folder),
            f"controller-gen could not generate the CRDs of {module.title}.",
            environment=go.go_environment(compiler),
            folder=scratch / module.name,
        )
    # The API server reads megabytes of JSON much faster than of YAML.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for generated in scratch.glob("*/crds/*.yaml"):
        crd = yaml.load(generated.read_bytes(), loader)
        if crd["spec"]["group"] == "karpenter.sh":
            _complete_operators(crd)
        (folder / f"{generated.stem}.json").write_text(json.dumps(crd))
    shutil.rmtree(scratch)


def _complete_operators(schema: Any) -> None:
    """Karpenter's Go types list only the requirement operators that it adds to Kubernetes' own."""
    if isinstance(schema, dict) and "Gte" in schema.get("enum", ()):
        schema["enum"] += ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    elif isinstance(schema, dict | list):
        for child in schema.values() if isinstance(schema, dict) else schema:
            _complete_operators(child)
