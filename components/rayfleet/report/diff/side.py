"""One side of a comparison: the old or the new version of a stack, loaded and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.finding import Finding
from rayfleet.render.bundle import StackBundle
from rayfleet.spec.stack import CIPHERTEXT_KEY, SECRETS_SECTION, StackSpec


@dataclass(frozen=True)
class Side:
    """With no `spec`, the file is invalid if there are findings, and otherwise absent."""

    label: str
    config: Mapping[str, Any] = field(default_factory=dict)
    """The stack file's `config`, as written."""
    spec: StackSpec | None = None
    bundle: StackBundle = field(default_factory=lambda: StackBundle({}))
    findings: Sequence[Finding] = ()
    waived: Mapping[Finding, str] = field(default_factory=dict)
    """Each waived finding, with the waiver's reason."""
    is_team_stack: bool = False
    """A team's own stack. Its nodes and their cost belong to the platform's stack."""

    @property
    def is_invalid(self) -> bool:
        return self.spec is None and bool(self.findings)

    @property
    def ciphertexts(self) -> dict[str, str]:
        secrets = self.config.get(f"rayfleet:{SECRETS_SECTION}") if self.spec else None
        return {name: str(entry[CIPHERTEXT_KEY]) for name, entry in (secrets or {}).items()}
