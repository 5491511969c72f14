"""The output formats of `rayfleet plan`."""

import json
from collections.abc import Callable

from rayfleet.report import markdown
from rayfleet.report.plan.data import plan_data
from rayfleet.report.plan.plan import Plan
from rayfleet.report.plan.table import Table
from rayfleet.report.plan.tables import plan_tables

_NOTHING = "The stack has no clusters."


def as_text(plan: Plan) -> str:
    return "\n\n".join(map(_text_table, plan_tables(plan))) or _NOTHING


def _text_table(table: Table) -> str:
    rows = [[markdown.visible(cell) for cell in row] for row in (table.headers, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(
            cell.rjust(width) if index in table.right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    return "\n".join([table.title.upper(), *lines, *map(markdown.visible, table.notes)])


def as_markdown(plan: Plan) -> str:
    parts = []
    for table in plan_tables(plan):
        rows = ([markdown.text(cell) for cell in row] for row in table.rows)
        parts += [f"### {table.title}", markdown.table(table.headers, rows, table.right)]
        parts += map(markdown.text, table.notes)
    return "\n\n".join(parts) or _NOTHING


def as_json(plan: Plan) -> str:
    return json.dumps(plan_data(plan), indent=2)


FORMATS: dict[str, Callable[[Plan], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}
