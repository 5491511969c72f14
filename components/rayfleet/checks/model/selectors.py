"""Kubernetes label selectors."""

from collections.abc import Mapping

from rayfleet.checks.field import Field


def selects(selector: Field, labels: Mapping[str, str]) -> bool:
    """An empty selector selects everything."""
    return selector["matchLabels"].texts().items() <= labels.items() and all(
        meets(requirement, labels) for requirement in selector["matchExpressions"]
    )


def meets(requirement: Field, labels: Mapping[str, str]) -> bool:
    """One item of `matchExpressions`, in a label selector or a node selector."""
    value = labels.get(requirement["key"].text() or "")
    values = [text for item in requirement["values"] if (text := item.text()) is not None]
    match requirement["operator"].text():
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as operator:
            try:
                difference = int(value or "") - int(values[0])
            except (ValueError, IndexError):
                return False
            return difference > 0 if operator == "Gt" else difference < 0
    return False
