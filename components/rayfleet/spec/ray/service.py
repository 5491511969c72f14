"""Ray Serve applications on a cluster that is replaced without downtime."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, model_validator

from rayfleet.conventions.version_numbers import dotted
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.problems import Problem
from rayfleet.spec.ray.cluster import LongRunningSpec
from rayfleet.spec.ray.expose import ExposeSpec, IncrementalSpec
from rayfleet.spec.ray.groups import CustomResourceName, size_problems
from rayfleet.spec.ray.llm import (
    LLM_APPLICATION,
    OLDEST_LLM_RAY,
    LlmSpec,
    ModelSpec,
    RoutePrefix,
    with_llm_defaults,
)
from rayfleet.spec.ray.runtime_env import RuntimeEnvSpec
from rayfleet.spec.values import Bytes, Count, Positive, Text, matching

_Share = Annotated[float, Field(ge=0)]


class ServeDeploymentSpec(Spec):
    replicas: Positive | None = None
    """A fixed number of replicas. Left out with `min` and `max`, what the code says."""
    min: Count | None = None
    """The fewest replicas under Serve's autoscaling. Left out beside `max`, 1."""
    max: Positive | None = None
    """The most replicas under Serve's autoscaling."""
    cpu: _Share | None = None
    """Ray CPUs for each replica. Any of `cpu`, `gpu`, `memory` and `resources` replaces all the
    actor options in the code."""
    gpu: _Share | None = None
    """Ray GPUs for each replica: a fraction of one, or a whole number."""
    memory: Bytes | None = None
    """Ray memory for each replica."""
    resources: dict[CustomResourceName, _Share] = Field(default_factory=dict)
    """Custom resources for each replica."""
    options: Freeform = Field(default_factory=dict)
    """Further keys of the deployment, in Serve's spelling, such as `user_config`."""

    def problems(self) -> Iterator[Problem]:
        yield from size_problems(self.replicas, self.min, self.max)
        if self.min is not None and self.max is None and self.replicas is None:
            yield Problem(("max",), "min needs a max.", "Add max, or use replicas.")
        if self.gpu and self.gpu > 1 and self.gpu % 1:
            yield Problem(("gpu",), f"Ray refuses {self.gpu} GPUs.", "Above 1, use a whole number.")


class ServeApplicationSpec(Spec):
    import_path: Annotated[
        str, matching(r"[\w-]+(\.[\w-]+)*[.:]\w+", "import path", "Write it like my_module:app.")
    ]
    """The module and the name of the bound application."""
    route_prefix: RoutePrefix = "/"
    """The path under which it answers."""
    runtime_env: RuntimeEnvSpec = Field(default_factory=RuntimeEnvSpec)
    """Code and packages for the application."""
    args: Freeform = Field(default_factory=dict)
    """Arguments for an application builder."""
    deployments: dict[Text, ServeDeploymentSpec] = Field(default_factory=dict)
    """Settings for its deployments, by their names in the code."""


class RayServiceSpec(LongRunningSpec):
    applications: dict[Text, ServeApplicationSpec] = Field(default_factory=dict)
    """Serve applications by name. Required without `llm`."""
    llm: LlmSpec | None = None
    """Language models behind an OpenAI-compatible API. They bring their image and workers."""
    expose: ExposeSpec | None = None
    """Publishes Serve's port, and no other, over HTTPS. It is internal unless you say otherwise."""
    serve_options: Freeform = Field(default_factory=dict)
    """Further top-level keys of Serve's configuration, such as `logging_config`."""
    upgrade: Literal["recreate", "sideBySide", "incremental"] = "sideBySide"
    """What a new version, image or other edit of the pods does. `sideBySide` starts a second
    cluster and moves traffic once its applications run, so it needs room for both. `incremental`
    grows the second as it shrinks the first. `recreate` deletes the service first, and nothing
    answers until the new one is up."""
    incremental: IncrementalSpec | None = None
    """The steps and the gateway of `upgrade: incremental`."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_its_models(cls, data: Any, info: ValidationInfo) -> Any:
        return with_llm_defaults(data, info) if isinstance(data, dict) else data

    @property
    def steps(self) -> IncrementalSpec | None:
        """None under another strategy than `incremental`."""
        return (self.incremental or IncrementalSpec()) if self.upgrade == "incremental" else None

    @property
    def gpu_groups(self) -> list[str]:
        return [name for name, group in self.workers.items() if group.gpu]

    @property
    def models_with_own_workers(self) -> dict[str, ModelSpec]:
        models = sorted(self.llm.models.items()) if self.llm else []
        return {name: model for name, model in models if model.pool or not self.gpu_groups}

    @property
    def autoscales(self) -> bool:
        sizes = (model.size for model in self.models_with_own_workers.values())
        return super().autoscales or any(self.steps or least < most for least, most in sizes)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self._application_problems()
        yield from self.adoption_problems(llm=self.llm, expose=self.expose, upgrade=self.steps)
        yield from self._llm_problems()
        yield from self._upgrade_problems()
        if self.expose and self.placement:
            message = "Karmada may move the service away from its load balancer."
            yield Problem(("expose",), message, "Name a cluster instead of a placement.")
        elif self.expose and self.network.policy and not (self.expose.is_on_alb or self.expose.via):
            yield Problem(
                ("expose", "via"),
                "The network policy would block the controller or gateway.",
                "Name its pods, as in via: {namespace: ingress-nginx}.",
            )

    def _application_problems(self) -> Iterator[Problem]:
        if not (self.applications or self.llm):
            yield Problem(("applications",), "There is nothing to serve.", "Add one, or llm.")
        owners = {self.llm.route_prefix: LLM_APPLICATION} if self.llm else {}
        for name, application in self.applications.items():
            owner = owners.setdefault(application.route_prefix, name)
            if self.llm and name == LLM_APPLICATION:
                yield Problem(("applications", name), "The key llm takes this name.", "Rename it.")
            elif owner != name:
                yield Problem(
                    ("applications", name, "routePrefix"),
                    f"Application '{owner}' already answers at {application.route_prefix}.",
                    "Give each its own routePrefix.",
                )

    def _llm_problems(self) -> Iterator[Problem]:
        if self.llm and self.release < OLDEST_LLM_RAY:
            message = f"Ray {self.version} takes another configuration of its models."
            yield Problem(("llm",), message, f"Use Ray {dotted(OLDEST_LLM_RAY)} or later.")
        for name in sorted(self.models_with_own_workers.keys() & {*self.workers, "headgroup"}):
            message = f"The model gets a worker group '{name}', and that name is taken."
            yield Problem(("llm", "models", name), message, "Rename one of them.")

    def _upgrade_problems(self) -> Iterator[Problem]:
        if self.upgrade == "recreate" and self.placement:
            yield Problem(
                ("upgrade",),
                "Karmada edits a member's copy in place, and KubeRay would then ignore the edit.",
                "Remove it, or name a cluster instead of a placement.",
            )
        if (steps := self.steps) is None:
            if self.incremental:
                message = f"With upgrade: {self.upgrade}, this would do nothing."
                yield Problem(("incremental",), message, "Set upgrade: incremental, or remove it.")
            return
        if self.placement:
            message = "Karmada may move the service away from its gateway."
            yield Problem(("upgrade",), message, "Name a cluster instead of a placement.")
        if not self.autoscales:
            message = "An incremental upgrade needs Ray's autoscaler, and no group has a range."
            yield Problem(("upgrade",), message, "Give the workers min and max.")
        seconds = (math.ceil(100 / steps.step_percent) - 1) * steps.interval_seconds
        if self.wait and seconds >= self.timeout_seconds:
            yield Problem(
                ("timeoutSeconds",),
                f"Moving the traffic takes {seconds} s, and the deploy would give up after "
                f"{self.timeout_seconds} s.",
                "Raise it, or take larger or quicker steps.",
            )
