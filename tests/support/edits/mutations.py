"""Valid edits of each key of the stack file's schema, made from the stacks that the repository has.

A key's candidate values are those that some stack gives it, and a few of each type.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from rayfleet.errors import RayfleetError
from rayfleet.report.diff.side import Side
from rayfleet.spec.base import Spec
from rayfleet.spec.stack import StackSpec
from tests.support.edits import side
from tests.support.stacks import ROOT, config_in

_SOURCES = ("stacks", "tests/stacks", "tests/support/edits")
_ABSENT = object()
_VALUES = [
    True,
    1,
    2,
    60,
    {},
    {"other": "other"},
    {"other": 1},
    {"secret": "other", "key": "other"},
]
_TEXTS = [
    "other",
    "west",
    "us-east-2",
    "2Gi",
    "/other",
    "198.51.100.0/24",
    "https://other.example.com",
    "9.9.9",
]
_UNKNOWN_FIELD = {"spec": {"unknownField": 1}}


@dataclass(frozen=True)
class Mutation:
    key: str
    """As `subject.Model.key`, where the subject is the module or package under `spec`."""
    path: tuple
    values: tuple
    old: Side
    new: Side


def key_name(model, name):
    """By the class that declares the field, so that an inherited key counts once."""
    owner = next(c for c in reversed(model.__mro__) if name in vars(c).get("__annotations__", ()))
    subject = owner.__module__.split(".")[2]
    return f"{subject}.{owner.__name__.removesuffix('Spec')}.{model.model_fields[name].alias}"


def schema_keys(model=StackSpec, path="rayfleet:", seen=None):
    """Each key once, with a path to it that leaves out the names in maps and lists."""
    seen = set() if seen is None else seen
    seen.add(model)
    for name, field in model.model_fields.items():
        yield key_name(model, name), path + field.alias
        for inner in _types_in(field.annotation):
            if isinstance(inner, type) and issubclass(inner, Spec) and inner not in seen:
                yield from schema_keys(inner, f"{path}{field.alias}.", seen)


def _types_in(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from _types_in(argument)


def _sites(value, path=()):
    """Each key of each model in a parsed stack, given or not."""
    if isinstance(value, Spec):
        for name, field in type(value).model_fields.items():
            at = (*path, field.alias if path else f"rayfleet:{field.alias}")
            yield key_name(type(value), name), at, field, getattr(value, name)
            yield from _sites(getattr(value, name), at)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _sites(item, (*path, key))


def _written(config, path):
    with suppress(KeyError, IndexError, TypeError):
        for step in path:
            config = config[step]
        return config
    return _ABSENT


def _with(config, path, value):
    parent = config = json.loads(json.dumps(config))  # Also undoes aliases.
    for step in path[:-1]:
        if isinstance(parent, dict) and not isinstance(parent.get(step), dict | list):
            parent[step] = {}
        parent = parent[step]
    if value is _ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return config


def _candidates(key, field, parsed, written, examples):
    if written is not _ABSENT:
        yield _ABSENT
    literals = [t for t in _types_in(field.annotation) if get_origin(t) is Literal]
    yield from (value for literal in literals for value in get_args(literal))
    if isinstance(parsed, bool):
        yield not parsed
    elif isinstance(parsed, int | float):
        yield from (parsed + 1, parsed - 1)
    elif isinstance(parsed, str):
        yield from _similar(parsed)
    elif isinstance(written, list) and [type(item) for item in written] == [str]:
        yield from ([text] for text in _similar(written[0]))
    elif isinstance(written, list) and len(written) > 1:
        yield written[:-1]
    elif isinstance(written, dict) and len(written) > 1 and not isinstance(parsed, Spec):
        yield dict(list(written.items())[:-1])
    if key.lower().endswith(("patch", "values")):
        yield _UNKNOWN_FIELD
    yield from examples[key][:4]
    yield from (*_VALUES, *_TEXTS, *([text] for text in _TEXTS))


def _similar(text):
    """With one digit changed, which keeps a size, a version or an id valid."""
    digits = [index for index, letter in enumerate(text) if letter.isdigit()]
    for index, step in [(digits[-1], 1), (digits[0], -1)] if digits else ():
        yield f"{text[:index]}{(int(text[index]) + step) % 10}{text[index + 1 :]}"
    yield f"{text}x"


def _stacks():
    paths = [path for folder in _SOURCES for path in (ROOT / folder).rglob("Pulumi.*.yaml")]
    for path in sorted(paths):
        yield side(config_in(path))


def mutations(keys, values_per_site=3, tries_per_key=3):
    """Each key is edited where some stack gives it, in the smallest such stack."""
    sites, examples = defaultdict(list), defaultdict(list)
    for stack in sorted(_stacks(), key=lambda stack: len(repr(stack.bundle))):
        for key, path, field, parsed in _sites(stack.spec):
            written = _written(stack.config, path)
            if not any(site[0] is stack for site in sites[key][-1:]) or written is not _ABSENT:
                sites[key].append((stack, path, field, parsed, written))
            if written is not _ABSENT and written not in examples[key]:
                examples[key].append(written)
    for key in sorted(keys):
        given_first = sorted(sites[key], key=lambda site: site[-1] is _ABSENT)
        tried = [*given_first[: tries_per_key - 1], *given_first[tries_per_key - 1 :][-1:]]
        for stack, path, *facts in tried:
            made = list(_valid(key, stack, path, facts, examples, values_per_site))
            yield from made
            # An edit that changes nothing here may change something in the next stack.
            if any(one.new.bundle != stack.bundle for one in made):
                break


def _valid(key, stack, path, facts, examples, most):
    written, specs = facts[-1], [stack.spec]
    for value in _candidates(key, *facts, examples):
        if len(specs) > most:
            return
        with suppress(RayfleetError):
            new = side(_with(stack.config, path, value))
            if new.spec not in specs:
                specs.append(new.spec)
                shown = tuple(None if one is _ABSENT else one for one in (written, value))
                yield Mutation(key, path, shown, stack, new)
