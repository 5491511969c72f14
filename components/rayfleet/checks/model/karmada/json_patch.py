"""JSON Patch as Karmada applies it, on an object that the API server has not yet defaulted."""

import re
from typing import Any

from rayfleet.checks.model.accessors import did_you_mean
from rayfleet.render.late import Late
from rayfleet.wording import listed

# Keys that the API server, a CRD's defaults or a webhook may add before overrides are applied.
_MAY_BE_DEFAULTED = frozenset({
    "apiVersion", "backoffLimit", "clusterIP", "clusterIPs", "completionMode", "completions",
    "concurrencyPolicy", "defaultMode", "dnsPolicy", "externalTrafficPolicy", "failureThreshold",
    "failedJobsHistoryLimit", "finalizers", "imagePullPolicy", "internalTrafficPolicy",
    "ipFamilies", "ipFamilyPolicy", "maxReplicas", "maxRetry", "minAvailable", "minReplicas",
    "namespace", "nodePort", "numOfHosts", "parallelism", "parent", "periodSeconds",
    "podManagementPolicy", "progressDeadlineSeconds", "protocol", "queue", "reclaimable",
    "replicas", "restartPolicy", "revisionHistoryLimit", "rollingUpdate", "schedulerName",
    "scheme", "selector", "serviceAccount", "sessionAffinity", "status", "strategy",
    "submissionMode", "successThreshold", "successfulJobsHistoryLimit", "suspend", "targetPort",
    "terminationGracePeriodSeconds", "terminationMessagePath", "terminationMessagePolicy",
    "timeoutSeconds", "ttlSecondsAfterFinished", "type", "updateStrategy", "volumeMode", "weight",
    "creationTimestamp", "generation", "managedFields", "resourceVersion", "uid",
})  # fmt: skip
_INDEX = re.compile(r"-?[0-9]{1,9}")
_UNKNOWN = Late()


class MissingPathError(Exception):
    """A patch's path does not exist. The message names the first step that is missing."""


def steps_of(path: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]


def _child(node: Any, steps: list[str], depth: int, defaults: bool) -> tuple[Any, Any]:
    """The key or index of the next step, and what is there."""
    step, here = steps[depth], "/".join(["", *steps[:depth]]) or "the top level"
    if type(node) is list:
        if _INDEX.fullmatch(step) and -len(node) <= int(step) < len(node):
            return int(step), node[int(step)]
        raise MissingPathError(f"{here} is a list of {len(node)}, with no item {step}")
    if type(node) is not dict:
        raise MissingPathError(f"{here} is not a map or a list")
    if node.get(step) is not None:
        return step, node[step]
    if defaults and step in _MAY_BE_DEFAULTED:
        return step, _UNKNOWN
    if defaults and _starts_empty(steps[: depth + 1]):
        return step, {}
    if "." in step and steps[depth + 1 :]:
        hint = f"write a / inside a key as ~1, as in {step}~1{steps[depth + 1]}"
    else:
        hint = did_you_mean(step, map(str, node)).strip() or f"it has {listed(node, empty='none')}"
    raise MissingPathError(f"{here} has no key '{step}' ({hint})")


def _starts_empty(steps: list[str]) -> bool:
    """Karmada labels and annotates what it claims, and Go writes some empty structs."""
    if steps[:1] == ["metadata"]:
        return steps[1:] in (["labels"], ["annotations"])
    if steps[:2] != ["spec", "template"] and steps[:2] != ["spec", "containers"]:
        return False
    return steps[-1] in ("resources", "metadata") or steps[-2:] == ["spec", "securityContext"]


def value_at(document: Any, steps: list[str], *, defaults: bool = True) -> Any:
    for depth in range(len(steps)):
        if isinstance(document, Late):
            break
        _, document = _child(document, steps, depth, defaults)
    return document


def patched(
    node: Any, operator: str, steps: list[str], value: Any, *, defaults: bool = True, depth: int = 0
) -> Any:
    """A patched copy that shares all it can with `node`. Raises MissingPathError."""
    if isinstance(node, Late) or not steps:
        return node
    step, last = steps[depth], depth == len(steps) - 1
    if last and operator == "add":
        if type(node) is dict:
            return {**node, step: value}
        if type(node) is list and step in ("-", "-1", str(len(node))):
            return [*node, value]
    key, child = _child(node, steps, depth, defaults)
    copy = node.copy()
    if not last:
        copy[key] = patched(child, operator, steps, value, defaults=defaults, depth=depth + 1)
    elif operator == "add":
        copy.insert(key, value)
    elif operator == "remove":
        copy[key] = None
        del copy[key]
    else:
        copy[key] = value
    return copy
