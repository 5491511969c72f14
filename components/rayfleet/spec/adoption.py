"""The keys by which a stack takes over an object that exists, and gives one back."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Text


class AdoptableSpec(Spec):
    adopted: bool = False
    """True takes over the object as it runs, and renders only what is written here: none of
    rayfleet's defaults. Removing the key asks for them, which restarts a workload."""
    hand_back: bool = False
    """True makes the next deploy let go of the object, and leave it as it runs. Then remove its
    entry."""


class AdoptableWorkloadSpec(AdoptableSpec):
    when_adopted: ClassVar[dict[str, Any]] = {"wait": False, "pod_defaults": 0}
    """The values of keys that are left out, in place of their defaults."""

    omit: list[Text] = Field(default_factory=list)
    """For an adopted workload: fields that it runs without, each as the end of its dotted path,
    such as `resources.requests`. `rayfleet import` writes it."""
    list_order: list[list[Text]] = Field(default_factory=list)
    """For an adopted workload: the names of its variables, groups or ports, where they run in
    another order than by name. `rayfleet import` writes it."""

    @model_validator(mode="before")
    @classmethod
    def _without_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("adopted") is True:
            return _filled(data, cls.when_adopted)
        return data | {"wait": False} if data.get("handBack") is True else data

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for key, value in (("omit", self.omit), ("listOrder", self.list_order)):
            if value and not self.adopted:
                yield Problem((key,), "This applies only to an adopted workload.", "Remove it.")

    def adoption_problems(self, **unsupported: object) -> Iterator[Problem]:
        """Takes the keys that an adopted workload cannot have, each true where it is given."""
        for key in filter(unsupported.get, unsupported) if self.adopted else ():
            message = "This builds on rayfleet's defaults, which an adopted workload lacks."
            yield Problem((key,), message, "Remove it, or remove `adopted`, which restarts it.")


def _filled(data: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    filled = dict(data)
    for name, value in values.items():
        key = name if name in data else to_camel(name)
        given = data.get(key, {} if isinstance(value, dict) else value)
        filled[key] = _filled(given, value) if type(given) is type(value) is dict else given
    return filled
