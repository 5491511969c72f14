"""A YAML writer whose output Go and Python parse to the same values."""

import re
from typing import Any

import yaml

from rayfleet.render.late import Late
from rayfleet.spec.freeform import leaves

# PyYAML leaves these bare, but Go reads them as booleans and numbers.
_AMBIGUOUS_IN_GO = re.compile(r"[yYnN]|[-+]?[0-9.][0-9a-fA-FoOxX_.+-]*")
_LONGEST_ON_ONE_LINE = 72


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.representer.BaseRepresenter, value: Any) -> yaml.ScalarNode:
    text = str(value)
    style = "'" if _AMBIGUOUS_IN_GO.fullmatch(text) else None
    if "\n" in text:
        style = "|"
    if re.search("[\x85\u2028\u2029]", text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


class _FastDumper(yaml.CSafeDumper):
    """libyaml's. It spells some text differently, so nothing that is deployed may come from it."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


for _dumper in (_Dumper, _FastDumper):
    _dumper.add_representer(str, _text)
    _dumper.add_multi_representer(Late, _text)


class _PeoplesDumper(_Dumper):
    """Indents lists, and writes a short map or list on one line."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_data(self, data: Any) -> yaml.Node:
        node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode):
            text = repr(data)
            is_short = len(text) <= _LONGEST_ON_ONE_LINE and "\\" not in text
            node.flow_style = is_short and all(len(path) <= 2 for path, _ in leaves(data))
        return node


def to_yaml(data: Any, *, sort_keys: bool = True, for_people: bool = False) -> str:
    """Keys are sorted by default, so that a reorder in the stack file changes nothing."""
    dumper = _PeoplesDumper if for_people else _Dumper
    return yaml.dump(data, Dumper=dumper, sort_keys=sort_keys, allow_unicode=True, width=1000)


def printed_object(body: Any) -> str:
    return yaml.dump(body, Dumper=_FastDumper, sort_keys=False, allow_unicode=True, width=1000)
