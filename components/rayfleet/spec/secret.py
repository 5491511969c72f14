"""References to secrets, and environment variables that may hold them."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ValidationInfo, WrapValidator

from rayfleet.spec.base import Spec
from rayfleet.spec.problems import Problem, invalid, shown
from rayfleet.spec.references import ConfigSecretName
from rayfleet.spec.values import ObjectName, matching

_secret_key = matching(r"[\w.-]{1,253}", "key", "Use letters, digits, '-', '_' and '.'.")
DataKey = Annotated[str, _secret_key]
_POD_FIELD = (
    r"metadata\.(name|namespace|uid|(labels|annotations)\['[\w./-]+'\])"
    r"|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?"
)


class SecretRef(Spec):
    secret: ObjectName | None = None
    """A Kubernetes Secret in the same namespace."""
    key: DataKey | None = None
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


class ValueRef(Spec):
    config_map: ObjectName | None = None
    """A ConfigMap in the same namespace."""
    key: DataKey | None = None
    """The key inside `configMap`."""
    field: (
        Annotated[
            str,
            matching(
                _POD_FIELD,
                "field of a pod",
                "Use one like metadata.name, metadata.labels['KEY'], spec.nodeName or "
                "status.podIP.",
            ),
        ]
        | None
    ) = None
    """A field of the pod itself, such as `status.podIP`."""

    def problems(self) -> Iterator[Problem]:
        given = (self.config_map is not None, self.key is not None, self.field is not None)
        if given not in ((True, True, False), (False, False, True)):
            fix = "Give configMap and key, or field alone."
            yield Problem((), "This reference is incomplete or ambiguous.", fix)


EnvValue = str | SecretRef | ValueRef


def _text_or_reference(value: Any, _: Any, info: ValidationInfo) -> EnvValue:
    if isinstance(value, EnvValue):
        return value
    if isinstance(value, dict):
        is_plain = value.keys() & {"configMap", "config_map", "field"}
        return (ValueRef if is_plain else SecretRef).model_validate(value, context=info.context)
    raise invalid(f"Expected text, got {shown(value)}.", "Put it in quotes.")


EnvName = Annotated[
    str,
    matching(
        r"[A-Za-z_][\w.-]*",
        "variable name",
        "Use letters, digits and '_', not starting with a digit.",
    ),
]
Env = dict[EnvName, Annotated[EnvValue, WrapValidator(_text_or_reference)]]
