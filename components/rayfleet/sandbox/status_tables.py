"""What the sections of `rayfleet sandbox status` share."""

from collections.abc import Sequence

from rayfleet.render.bundle import Data
from rayfleet.spec.quantity import GPU, parse_quantity


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def condition(owner: Data, kind: str) -> Data:
    conditions = owner.get("status", {}).get("conditions", ())
    return next((one for one in conditions if one["type"] == kind), {})


def gpus_in(resources: Data) -> int:
    return int(parse_quantity(resources.get(GPU, "0")))
