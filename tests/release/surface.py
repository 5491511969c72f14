"""The public surface as lines of text: names, arguments, config keys, rule ids and flags."""

import argparse
import contextlib
import inspect
import io
import json
import re
import runpy
from functools import partial
from importlib import import_module
from unittest import mock

import pulumi
from pydantic import BaseModel

import rayfleet
from rayfleet.cli.main import main
from tests.release.deploys import run_program
from tests.support import two_of_each

# What the release's manual, its scaffold and its own program import from submodules.
SUBMODULES = {
    "aws.eks": ["EksAddons", "EksCluster", "EksNetwork", "EksNodePool"],
    "checks.rule": ["rule", "error", "warning", "unchecked"],
    "checks.templates": ["ray_cluster_spec"],
    "cli.main": ["main"],
    "policy.pack": ["serve"],
    "program": ["deploy"],
    "sandbox.lifecycle": ["Sandbox"],
    "sandbox.plan": ["ClusterPlan", "plan_for"],
    "spec.aws.eks": ["EksSpec"],
    "spec.node_pool": ["NodePoolSpec"],
}


def _public_objects():
    yield from ((name, getattr(rayfleet, name)) for name in rayfleet.__all__)
    for module, names in SUBMODULES.items():
        for name in names:
            yield f"{module}.{name}", getattr(import_module(f"rayfleet.{module}"), name)


def _arguments(name, value):
    """A required one has a line of its own, so that a test can tell a new one."""
    if isinstance(value, type) and issubclass(value, Exception):
        return
    if isinstance(value, type) and issubclass(value, BaseModel):
        for key, field in value.model_fields.items():
            yield f"{name}({key}=)"
            if field.is_required():
                yield f"{name} requires {key}"
        return
    for index, argument in enumerate(inspect.signature(value).parameters.values()):
        yield f"{name}({argument.name}=)"
        if argument.kind is argument.POSITIONAL_OR_KEYWORD:
            yield f"{name}({index}: {argument.name})"
        is_starred = argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        if argument.default is argument.empty and not is_starred:
            yield f"{name} requires {argument.name}"


def _component_attributes():
    made, original = [], pulumi.ComponentResource.__init__

    def remembered(self, *arguments, **keywords):
        made.append(self)
        original(self, *arguments, **keywords)

    with mock.patch.object(pulumi.ComponentResource, "__init__", remembered):
        run_program(two_of_each.program)
    for component in made:
        if (name := type(component).__name__) in rayfleet.__all__:
            own = set(dir(component)) - {"id", *dir(pulumi.ComponentResource)}
            yield from (f"{name}.{key}" for key in own if not key.startswith("_"))


def python_names():
    lines = set(_component_attributes())
    for name, value in _public_objects():
        lines |= {name, *_arguments(name, value)}
    kinds = vars(import_module("rayfleet.checks.kinds"))
    return lines | {f"checks.kinds.{name}" for name in kinds if re.fullmatch("[A-Z][A-Z_]+", name)}


def _printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(arguments) == 0
    return output.getvalue()


def config_keys():
    schema = json.loads(_printed("schema"))

    def walk(node, path):
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            yield from walk(schema["definitions"][node["$ref"].rpartition("/")[2]], path)
        for choice in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
            yield from walk(choice, path)
        yield from (f"{path}={value}" for value in node.get("enum", ()))
        yield from (f"{path}={node[key]}" for key in {"const"} & node.keys())
        for key, child in node.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from walk(child, f"{path}.{key}")
        for child in (
            node.get("additionalProperties"),
            *node.get("patternProperties", {}).values(),
        ):
            yield from walk(child, f"{path}.*")
        yield from walk(node.get("items"), f"{path}[]")

    return {line.removeprefix(".config.") for line in walk(schema, "") if line != ".config"}


def rule_ids():
    return set(re.findall(r"^([a-z]+/[a-z0-9-]+)\s", _printed("check", "--list"), re.M))


class _ParserFoundError(Exception):
    pass


def _parser_of(call):
    def stop(parser, *_):
        raise _ParserFoundError(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_args", stop):
            call()
    except _ParserFoundError as found:
        return found.args[0]


def _flags(parser, command):
    yield command
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from _flags(child, f"{command} {name}")
            continue
        for flag in set(action.option_strings or [f"<{action.dest}>"]) - {"-h", "--help"}:
            yield f"{command} {flag}"
            yield from (f"{command} {flag} {choice}" for choice in action.choices or ())
            if action.required and action.nargs != "*":
                yield f"{command} requires {flag}"


def commands():
    ci = _parser_of(lambda: runpy.run_module("rayfleet.ci", run_name="__main__"))
    lines = set(_flags(ci, "python -m rayfleet.ci"))
    # A command's flags are added only when it is called.
    for command in _flags(_parser_of(partial(main, [])), "rayfleet"):
        lines |= set(_flags(_parser_of(partial(main, command.split()[1:])), "rayfleet"))
    return lines


SURFACES = {
    "python-names": python_names,
    "config-keys": config_keys,
    "rule-ids": rule_ids,
    "commands": commands,
}
