"""Declared Ray resource demands, so that a preview can tell whether a workload can start."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, invalid, shown
from rayfleet.spec.values import Bytes, LabelKey, Positive, Text

SMALLEST_AMOUNT = 0.0001

Strategy = Literal["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"]

_OWN_KEYS = {"CPU": "cpu", "GPU": "gpu", "memory": "memory"}


def _countable(amount: float) -> float:
    if 0 < amount < SMALLEST_AMOUNT:
        raise invalid(f"{shown(amount)} is finer than Ray counts.", "Use 0.0001 or more.")
    return amount


Amount = Annotated[float, Field(ge=0, le=1e15), AfterValidator(_countable)]


class RayRequestSpec(Spec):
    """What one task, actor or bundle takes, all from one pod."""

    cpu: Amount | None = None
    """`num_cpus`. Left out, Ray's default: 1 for a task and for an actor that asks for anything
    else, and otherwise 0."""
    gpu: Amount = 0
    """`num_gpus`: a whole number, or a fraction of one GPU."""
    memory: Bytes | None = None
    """`memory`."""
    resources: dict[Text, Amount] = Field(default_factory=dict)
    """Custom resources by name."""
    accelerator_type: Text | None = None
    """`accelerator_type`, such as A10G."""
    label_selector: dict[LabelKey, str] = Field(default_factory=dict)
    """`label_selector`, over the groups' labels. Values may be `!a`, `in(a,b)` and `!in(a,b)`."""

    @property
    def asks_for_nothing(self) -> bool:
        return not any((self.cpu, self.gpu, self.memory, *self.resources.values()))

    def problems(self) -> Iterator[Problem]:
        if self.gpu > 1 and self.gpu % 1:
            yield Problem(
                ("gpu",),
                f"Ray refuses {self.gpu} GPUs: a fraction comes from a single GPU.",
                "Use a whole number, or less than 1.",
            )
        for name in sorted(self.resources.keys() & _OWN_KEYS):
            yield Problem(
                ("resources", name),
                f"{name} is not a custom resource.",
                f"Use the key {_OWN_KEYS[name]}.",
            )


class BundleSpec(RayRequestSpec):
    count: Positive = 1
    """How many such bundles the placement group has."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.asks_for_nothing:
            yield Problem((), "Ray refuses an empty bundle.", "Give it cpu, gpu or a resource.")


class DemandSpec(RayRequestSpec):
    """A task, an actor, or with `bundles` a placement group."""

    kind: Literal["task", "actor"] = "task"
    """Tasks take turns when there is no room for all. Actors must all be alive at once."""
    count: Positive = 1
    """How many tasks, actors or placement groups are wanted at once."""
    bundles: list[BundleSpec] = Field(default_factory=list)
    """Makes this a placement group, which gets all its bundles or none."""
    strategy: Strategy = "PACK"
    """The placement group's strategy. STRICT_PACK needs one pod for all the bundles, and
    STRICT_SPREAD a pod for each."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not self.bundles:
            if "strategy" in self.model_fields_set:
                fix = "Add bundles, or remove it."
                yield Problem(("strategy",), "Only a placement group has a strategy.", fix)
            return
        for name in ("kind", *RayRequestSpec.model_fields):
            if name in self.model_fields_set:
                yield Problem(
                    (type(self).model_fields[name].alias or name,),
                    "A placement group asks only for what its bundles do.",
                    "Remove it." if name == "kind" else "Move it into a bundle.",
                )
