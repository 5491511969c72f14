"""A stand-in for IAM's evaluation of one policy, with the operators that rayfleet writes."""

import json
from fnmatch import fnmatchcase

from rayfleet.graph.loaded import render_loaded
from tests.support.aws.stacks import load_config, stack_config


def ci_statements(role, config=None, key="policy"):
    """Of the bootstrap stack's role or boundary. A late value reads as `<name.attribute>`."""
    (region,) = render_loaded(load_config(config or stack_config("bootstrap"))).aws.values()
    names = (f"bootstrap.{role}", f"bootstrap.{role}.policy")
    (document,) = (r.inputs[key] for r in region.resources if r.name in names and key in r.inputs)
    return json.loads(json.dumps(document.data["Statement"], default=str))


def names_action(statements, action):
    """Whether some resource and context would let it pass."""
    return any(s["Effect"] == "Allow" and _covers(s, action) for s in statements)


def permits(statements, action, resource="*", context=None):
    effects = {
        statement["Effect"]
        for statement in statements
        if _covers(statement, action)
        and any(fnmatchcase(resource, one) for one in listed(statement.get("Resource", "*")))
        and _holds(statement.get("Condition", {}), context or {})
    }
    return effects == {"Allow"}


def listed(value):
    return value if isinstance(value, list) else [value]


def _covers(statement, action):
    patterns = listed(statement.get("Action") or statement["NotAction"])
    return any(fnmatchcase(action.lower(), p.lower()) for p in patterns) == ("Action" in statement)


def _holds(condition, context):
    assert condition.keys() <= {"StringEquals", "StringLike", "Bool"}
    return all(
        key in context
        and any(
            fnmatchcase(context[key], value) if operator == "StringLike" else context[key] == value
            for value in listed(values)
        )
        for operator, keys in condition.items()
        for key, values in keys.items()
    )
