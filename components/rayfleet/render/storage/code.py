"""What Ray itself fetches from S3 for a workload: its code, and its models."""

from collections.abc import Iterator

from rayfleet.spec.ray.job import RayJobSpec
from rayfleet.spec.ray.runtime_env import RuntimeEnvSpec
from rayfleet.spec.ray.service import RayServiceSpec
from rayfleet.spec.workload import WorkloadSpec

_SCHEME = "s3://"


def code_objects(spec: WorkloadSpec) -> list[str]:
    """Each as `bucket/key`. That of a folder ends with a slash."""
    addresses = [one for env in _runtime_envs(spec) for one in (env.working_dir, *env.py_modules)]
    if isinstance(spec, RayServiceSpec) and spec.llm:
        addresses += (model.source.rstrip("/") + "/" for model in spec.llm.models.values())
    return sorted({a[len(_SCHEME) :] for a in addresses if a and a.lower().startswith(_SCHEME)})


def _runtime_envs(spec: WorkloadSpec) -> Iterator[RuntimeEnvSpec]:
    if isinstance(spec, RayJobSpec):
        yield spec.runtime_env
    elif isinstance(spec, RayServiceSpec):
        yield from (application.runtime_env for application in spec.applications.values())
