"""Pairs up the stack files of two versions of a project, for `rayfleet diff`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from rayfleet.errors import InputError
from rayfleet.load.documents import Document
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.project_files import ProjectFiles
from rayfleet.load.revisions import Version
from rayfleet.load.stack import stack_document
from rayfleet.load.trees import stack_name


@dataclass(frozen=True)
class StackFile:
    version: Version
    text: str | InputError | None
    """None where there is no such file."""

    @property
    def label(self) -> str:
        tree = self.version.tree
        return tree.label(self.version.path or "") if tree else "no stack"

    @cached_property
    def document(self) -> Document | InputError | None:
        """With what it takes from other files of the same side."""
        tree, path = self.version.tree, self.version.path
        if not (isinstance(self.text, str) and tree and path):
            return self.text if isinstance(self.text, InputError) else None
        try:
            return stack_document(self.text, self.label, ProjectFiles(tree, path))
        except InputError as error:
            return error

    def may_hold(self, word: str) -> bool:
        return isinstance(self.text, InputError) or word in (self.text or "")


@dataclass(frozen=True)
class StackPair:
    name: str
    old: StackFile
    new: StackFile
    only_if_affected: bool = False
    """An unchanged team's stack, to be reported only if a change to its platform affects it."""

    @property
    def differs(self) -> bool:
        """In its own text, or through a file that it names."""
        old, new = self.old.document, self.new.document
        if self.old.text != self.new.text or type(old) is not type(new):
            return True
        return isinstance(old, Document) and isinstance(new, Document) and old.data != new.data


def stack_pairs(old: Version, new: Version, paths: Sequence[str] = ()) -> list[StackPair]:
    if old.path or new.path:
        if paths:
            raise InputError("OLD or NEW already names a stack file. Leave out --path.")
        wanted = [(old.path or _same_stack(old, new), new.path or _same_stack(new, old))]
    elif paths:
        wanted = [_given_path(path, old, new) for path in paths]
    else:
        return _differing(old, new)
    pairs = _pairs(old, new, wanted)
    for pair in pairs:
        if pair.old.text is None and pair.new.text is None:
            raise InputError(
                f"Neither {pair.old.label} nor {pair.new.label} exists. Check the path."
            )
    return pairs


def _same_stack(side: Version, file: Version) -> str:
    """The path in a whole tree of the stack whose file the other side names."""
    assert file.tree and file.path
    named = file.tree.root / file.path
    if side.tree is None:
        return file.path
    if named.is_relative_to(side.tree.root) and side.tree.root != file.tree.root:
        return named.relative_to(side.tree.root).as_posix()
    alike = [p for p in side.tree.stack_files() if stack_name(p) == stack_name(file.path)]
    if side.tree.root == file.tree.root:
        alike = [path for path in alike if "/" not in path]
    if not alike or (not _shared_folders(named, alike) and side.tree.read(file.path) is not None):
        return file.path
    return min(alike, key=lambda path: (-_shared_folders(named, [path]), path.count("/"), path))


def _shared_folders(file: Path, paths: Iterable[str]) -> int:
    """The most folder names that one of `paths` has in common with `file`, from the end."""
    own = file.parent.parts[::-1]
    others = (PurePosixPath(path).parent.parts[::-1] for path in paths)
    return max(len(commonprefix([own, other])) for other in others)  # noqa: RUF071 (by parts)


def _given_path(path: str, old: Version, new: Version) -> tuple[str, str]:
    """`--path` starts at each side's folder, or else at the working directory."""
    trees = [side.tree for side in (old, new) if side.tree]
    if Path(path).is_absolute() or not any(_file(side, path).text for side in (old, new)):
        file = Path(path).parent.resolve() / Path(path).name
        inside = [file.relative_to(t.root).as_posix() for t in trees if file.is_relative_to(t.root)]
        path = min(inside, key=len, default=path)
    return path, path


def _differing(old: Version, new: Version) -> list[StackPair]:
    pairs = _pairs(
        old, new, _matched(*(s.tree.stack_files() if s.tree else [] for s in (old, new)))
    )
    ours = [p for p in pairs if p.old.may_hold(CONFIG_PREFIX) or p.new.may_hold(CONFIG_PREFIX)]
    if not ours:
        raise InputError(
            "Neither side has a Pulumi.<stack>.yaml with `rayfleet:` keys under this folder. Run "
            "this in the project, or name the stack file with --path."
        )
    return [
        replace(pair, only_if_affected=not pair.differs)
        for pair in ours
        if pair.differs or pair.new.may_hold("team")
    ]


def _matched(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    """Files are matched by path. So is one that moved up or down, as into `stacks/`, or that
    changed its suffix: otherwise it would read as a stack deleted and another created."""
    gone = sorted(set(old) - set(new), key=_topmost_first)
    matched = []
    for path in sorted(new, key=_topmost_first):
        before = path if path in old else next((p for p in gone if _is_moved(p, path)), path)
        gone = [p for p in gone if p != before]
        matched.append((before, path))
    return matched + [(path, path) for path in gone]


def _is_moved(old: str, new: str) -> bool:
    short, long = sorted((PurePosixPath(p).with_suffix("").parts for p in (old, new)), key=len)
    return long[-len(short) :] == short


def _topmost_first(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _pairs(old: Version, new: Version, paths: Iterable[tuple[str, str]]) -> list[StackPair]:
    """If several projects have a stack of the same name, the deeper ones are named by path."""
    pairs: dict[str, StackPair] = {}
    for before, path in sorted(set(paths), key=lambda pair: _topmost_first(pair[1])):
        name = path if stack_name(path) in pairs else stack_name(path)
        pairs[name] = StackPair(name, _file(old, before), _file(new, path))
    return list(pairs.values())


def _file(side: Version, path: str) -> StackFile:
    version = Version(side.tree, path)
    try:
        return StackFile(version, side.tree.read(path) if side.tree else None)
    except InputError as error:
        return StackFile(version, error)
