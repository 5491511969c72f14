"""The list of counters that dcgm-exporter is given."""

import csv
from collections.abc import Iterator

from rayfleet.checks.model.accessors import known
from rayfleet.checks.model.gpu.exporter import counter_files
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject


@rule("gpu/invalid-counters", "ConfigMap", HELM_RELEASE)
def invalid_counters(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each line of dcgm-exporter's counters has a field, a type and a help text.

    A comma in the help text makes a fourth column, and the exporter does not start.
    """
    for at in counter_files(subject):
        for number, line in enumerate(known(at).splitlines(), 1):
            if line.strip().startswith("DCGM_"):
                columns = next(csv.reader([line[:10_000].replace("\0", "")]))
                if len(columns) != 3:
                    message = f"Line {number} of the counters has {len(columns)} columns, not 3."
                    yield error(at, message, "Write: field, type, help text without commas.")
