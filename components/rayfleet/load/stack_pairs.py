"""Pairs up the stack files of two versions of a project, for `rayfleet diff`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rayfleet.errors import InputError
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.revisions import Version, stack_name


@dataclass(frozen=True)
class StackFile:
    version: Version
    text: str | InputError | None
    """None where there is no such file."""

    @property
    def label(self) -> str:
        tree = self.version.tree
        return tree.label(self.version.path or "") if tree else "no stack"

    def may_hold(self, word: str) -> bool:
        return isinstance(self.text, InputError) or word in (self.text or "")


@dataclass(frozen=True)
class StackPair:
    name: str
    old: StackFile
    new: StackFile
    only_if_affected: bool = False
    """An unchanged team's stack, to be reported only if a change to its platform affects it."""


def stack_pairs(old: Version, new: Version, paths: Sequence[str] = ()) -> list[StackPair]:
    named = new.path or old.path
    if named and paths:
        raise InputError("OLD or NEW already names a stack file. Leave out --path.")
    if not (named or paths):
        return _differing(old, new)
    pairs = _pairs(old, new, [named] if named else paths)
    for pair in pairs:
        if pair.old.text is None and pair.new.text is None:
            raise InputError(
                f"Neither {pair.old.label} nor {pair.new.label} exists. Check the path."
            )
    return pairs


def _differing(old: Version, new: Version) -> list[StackPair]:
    paths = [path for side in (old, new) if side.tree for path in side.tree.stack_files()]
    pairs = _pairs(old, new, paths)
    ours = [p for p in pairs if p.old.may_hold(CONFIG_PREFIX) or p.new.may_hold(CONFIG_PREFIX)]
    if not ours:
        raise InputError(
            "Neither side has a Pulumi.<stack>.yaml with `rayfleet:` keys under this folder. Run "
            "this in the project, or name the stack file with --path."
        )
    return [
        replace(pair, only_if_affected=pair.old.text == pair.new.text)
        for pair in ours
        if pair.old.text != pair.new.text or pair.new.may_hold("team")
    ]


def _pairs(old: Version, new: Version, paths: Sequence[str]) -> list[StackPair]:
    """If several projects have a stack of the same name, the deeper ones are named by path."""
    pairs: dict[str, StackPair] = {}
    for path in sorted(set(paths), key=lambda path: (path.count("/"), path)):
        name = path if stack_name(path) in pairs else stack_name(path)
        pairs[name] = StackPair(name, _file(old, path), _file(new, path))
    return list(pairs.values())


def _file(side: Version, path: str) -> StackFile:
    version = Version(side.tree, side.path or path)
    try:
        return StackFile(version, side.tree.read(side.path or path) if side.tree else None)
    except InputError as error:
        return StackFile(version, error)
