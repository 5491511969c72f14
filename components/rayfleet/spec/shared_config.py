"""Keys that are applied as a stack file is read, so that no spec holds them."""

from typing import Annotated, Any

from pydantic import AfterValidator

from rayfleet.spec.problems import invalid


def _refuse(value: Any) -> Any:
    if value:
        raise invalid(
            "Only a stack file can have this key: it is applied as the file is read.",
            "In Python, put the values themselves in the spec.",
        )
    return value


Defaults = Annotated[dict[str, Any], AfterValidator(_refuse)]
Paths = Annotated[list[str] | str, AfterValidator(_refuse)]
