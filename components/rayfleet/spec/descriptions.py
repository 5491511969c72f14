"""Reads the docstrings of a model's fields, for the JSON Schema.

pydantic can read them as it defines each model, but that parses every source file at every start.
Only a JSON Schema needs them.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_descriptions(model: type) -> dict[str, str]:
    """By field name, inherited fields included."""
    found: dict[str, str] = {}
    for base in reversed(model.__mro__):
        if base.__module__.startswith("rayfleet."):
            found |= _in_module(base.__module__).get(base.__name__, {})
    return found


@cache
def _in_module(name: str) -> dict[str, dict[str, str]]:
    tree = ast.parse(inspect.getsource(sys.modules[name]))
    return {node.name: _in_class(node) for node in tree.body if isinstance(node, ast.ClassDef)}


def _in_class(node: ast.ClassDef) -> dict[str, str]:
    found = {}
    for pair in pairwise(node.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found
