"""A YAML writer whose output Go and Python parse to the same values."""

import re
from typing import Any

import yaml

from rayfleet.render.late import Late

# PyYAML leaves these bare, but Go reads them as booleans and numbers.
_AMBIGUOUS_IN_GO = re.compile(r"[yYnN]|[-+]?[0-9.][0-9a-fA-FoOxX_.+-]*")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, value: Any) -> yaml.ScalarNode:
    text = str(value)
    style = "'" if _AMBIGUOUS_IN_GO.fullmatch(text) else None
    if "\n" in text:
        style = "|"
    if re.search("[\x85\u2028\u2029]", text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(Late, _text)


def to_yaml(data: Any, *, sort_keys: bool = True) -> str:
    """Keys are sorted by default, so that a reorder in the stack file changes nothing."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=1000)
