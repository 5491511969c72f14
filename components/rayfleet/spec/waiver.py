"""The rayfleet:waivers section, and the settings of rules."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem
from rayfleet.spec.values import Name, Text


class WaiverSpec(Spec):
    rule: Text
    """The rule's id."""
    object: Text = "*"
    """The object, as findings name it. `*` stands for any text. Required without `path`."""
    path: Text | None = None
    """Only in the files or folders that this pattern matches, from the folder of the file that
    holds the waiver."""
    reason: Text
    """Why the finding is acceptable."""

    def problems(self) -> Iterator[Problem]:
        if not (self.path or "object" in self.model_fields_set):
            yield Problem(("object",), "This key is required.", "Add it, or a path.")
        if not self.reason.strip():
            yield Problem(("reason",), "This is empty.", "Say why the finding is acceptable.")


class CheckSettingsSpec(Spec):
    """What `rayfleet check --config` and a policy pack's config hold under `settings`."""

    rules: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each rule's settings, by its id."""
    enforce: list[str] = Field(default_factory=list)
    """Rules whose warnings count as errors."""
    waivers: dict[Name, WaiverSpec] = Field(default_factory=dict)
    """Findings that are accepted, by a name of your choice."""
