"""Stacks with one service, on EKS."""

import yaml

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from tests.support.stacks import ROOT, bundle_of, config_of, loaded, spec_errors, stack_text

SERVING = ROOT / "tests" / "support" / "edits" / "Pulumi.serving.yaml"
EKS = {"region": "us-east-1", "version": "1.35", "adminRoles": ["arn:aws:iam::111122223333:role/a"]}
QWEN = {"source": "Qwen/Qwen2.5-32B-Instruct", "tensorParallel": 4, "maxModelLen": 8192}
PLAIN = {
    "workers": {"cpu": {"min": 2, "max": 4}},
    "applications": {"app": {"importPath": "main:app"}},
}
EXPOSE = {"host": "chat.example.com", "from": ["10.0.0.0/8"]}
SMALL = {"source": "org/small"}
FULL = {
    "llm": {
        "token": {"secret": "hf-token", "key": "hf_token"},
        "cache": "models",
        "models": {
            "qwen": QWEN | {"id": "org/qwen2.5", "min": 1, "max": 2, "targetRequests": 64},
            "small": SMALL | {"gpuShare": 0.25, "min": 0, "max": 5},
        },
    }
}


def sections(service, gpu="g6e.12xlarge", **cluster):
    pools = {
        "system": {"instanceType": "m7i.2xlarge", "min": 2, "max": 3},
        "gpu": {"instanceType": gpu, "max": 4},
    }
    where = {} if "existing" in cluster else {"eks": EKS | {"network": {"cidr": "10.7.0.0/16"}}}
    nfs = {"nfs": {"server": "nfs.example.com", "path": "/models"}}
    return {
        "clusters": {"main": where | {"nodePools": pools} | cluster},
        "storage": {"models": nfs, "bucket": {"s3": {"bucket": "weights"}}} if where else {},
        "ray": {"services": {"chat": {"version": "2.58.0"} | service}},
    }


def llm(**models):
    return {"llm": {"models": models}}


def config(service, **options):
    return config_of(**sections(service, **options))


def objects(service, **options):
    """By `Kind` for the last of each kind, and by `Kind/name`."""
    manifests = bundle_of(**sections(service, **options)).manifests
    return {key: m.body for m in manifests for key in (m.kind, f"{m.kind}/{m.name}")}


def serve_config(service, **options):
    return yaml.safe_load(objects(service, **options)["RayService"]["spec"]["serveConfigV2"])


def findings(service, **options):
    """As `severity rule`, but for those about the cluster."""
    found = check_stack(loaded(**sections(service, **options)), Review(("baseline",)))
    return {f"{one.severity} {one.rule}" for one in found if "chat" in one.object}


def errors(service, **options):
    found = spec_errors(stack_text(**sections(service, **options)))
    return [f"{one.path}: {one.message}" for one in found]
