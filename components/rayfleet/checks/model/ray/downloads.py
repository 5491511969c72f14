"""What Ray fetches as a job or an application starts."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.llm.engines import served_models
from rayfleet.checks.model.ray.cluster import JOB_KINDS
from rayfleet.checks.model.ray.serve_schema import serve_runtime_envs
from rayfleet.checks.model.ray.submitter import runtime_env_of
from rayfleet.checks.scope import Subject


def runtime_envs(subject: Subject) -> list[Field]:
    if subject.kind in JOB_KINDS:
        return [runtime_env_of(subject).root]
    return serve_runtime_envs(subject) if subject.kind == kinds.RAY_SERVICE else []


def model_sources(subject: Subject) -> Iterator[Field]:
    for model in served_models(subject):
        source = model.config["model_loading_config"]["model_source"]
        yield source["bucket_uri"] or source


def from_s3(subject: Subject) -> Iterator[Field]:
    code = (at for env in runtime_envs(subject) for at in (env["working_dir"], *env["py_modules"]))
    addresses = (*code, *model_sources(subject))
    return (at for at in addresses if (at.text() or "").lower().startswith("s3://"))
