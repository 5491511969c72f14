"""References to secrets, and environment variables that may hold them."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ValidationInfo, WrapValidator

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, invalid, shown
from rayfleet.spec.references import ConfigSecretName
from rayfleet.spec.values import ObjectName, matching

_secret_key = matching(r"[\w.-]{1,253}", "key", "Use letters, digits, '-', '_' and '.'.")


class SecretRef(Spec):
    secret: ObjectName | None = None
    """A Kubernetes Secret in the same namespace."""
    key: Annotated[str, _secret_key] | None = None
    """The key inside `secret`."""
    from_config: Annotated[ConfigSecretName, _secret_key] | None = None
    """An entry of `rayfleet:secrets`, which Pulumi keeps encrypted."""

    @classmethod
    def not_a_map(cls, value: Any) -> Problem:
        return Problem(
            (),
            "A secret is not written here.",
            "Point at it with {secret: NAME, key: KEY} or {fromConfig: NAME}.",
        )

    def problems(self) -> Iterator[Problem]:
        given = (self.secret is not None, self.key is not None, self.from_config is not None)
        if given not in ((True, True, False), (False, False, True)):
            yield Problem(
                (),
                "This secret reference is incomplete or ambiguous.",
                "Give secret and key, or fromConfig alone.",
            )


def _text_or_secret(value: Any, _: Any, info: ValidationInfo) -> str | SecretRef:
    if isinstance(value, str | SecretRef):
        return value
    if isinstance(value, dict):
        return SecretRef.model_validate(value, context=info.context)
    raise invalid(f"Expected text, got {shown(value)}.", "Put it in quotes.")


EnvName = Annotated[
    str,
    matching(
        r"[A-Za-z_][\w.-]*",
        "variable name",
        "Use letters, digits and '_', not starting with a digit.",
    ),
]
Env = dict[EnvName, Annotated[str | SecretRef, WrapValidator(_text_or_secret)]]
