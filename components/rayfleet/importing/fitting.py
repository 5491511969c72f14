"""Turns guessed keys into an entry that renders an object exactly."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from rayfleet.fieldpath import FieldPath
from rayfleet.importing.patches import is_same, misordered, patch_between, size_of
from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.pod_specs import map_at
from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import DELETE, leaves
from rayfleet.spec.problems import SpecError, problems_in

# The maps whose entries stand alone. Any other key is kept or dropped whole.
_OPENED = {"head", "workers", "tasks", "env", "mounts", "sidecars", "initContainers", "autoscaling"}
_NAMED = {"workers", "tasks", "sidecars", "initContainers"}
# Without these an entry may render the same, and would then follow a default by accident.
_KEPT = {"adopted", "namespace", "replicas", "python"}
_LIKELY_TO_CLASH = ("mounts", "sidecars", "initContainers")
_SHORTEST_OMITTED, _LONGEST_OMITTED = 2, 4


class UnfitError(Exception):
    """No entry renders the object. Its text says why."""

    @classmethod
    def caused_by(cls, error: ValidationError | SpecError) -> Self:
        first, *_ = error.problems if isinstance(error, SpecError) else problems_in(error)
        return cls(first.message)


@dataclass(frozen=True)
class Fitting:
    model: type[Spec]
    render: Callable[[Any], Data]
    wanted: Data

    def entry(self, guess: Data) -> Data:
        """Raises UnfitError."""
        entry = self._valid(deepcopy(guess))
        if (ours := map_at(self.rendered(entry))["apiVersion"]) != self.wanted["apiVersion"]:
            raise UnfitError(f"The keys give {ours}, as `kubectl get` does.")
        is_workload = "omit" in self.model.model_fields
        if is_workload and self._patch(entry):
            entry = self._with_omissions(entry)
        if self._patch(entry):
            entry = self._pruned(entry)
        patch = {"patch": patch} if (patch := self._patch(entry)) else {}
        if is_workload:
            entry = self._with_orders(entry, patch)
        rendered = self.rendered(entry | patch)
        if not (rendered and is_same(rendered, self.wanted)):
            raise UnfitError("No keys and patch give it exactly.")
        return entry | patch

    def rendered(self, entry: Data) -> Data | None:
        try:
            return self.render(self.model.model_validate(entry))
        except (ValidationError, SpecError):
            return None

    def _patch(self, entry: Data) -> Data | None:
        rendered = self.rendered(entry)
        return None if rendered is None else patch_between(rendered, self.wanted)

    def _valid(self, entry: Data) -> Data:
        """Without each key that the model refuses."""
        cause = None
        while True:
            try:
                self.render(self.model.model_validate(entry))
            except ValidationError as error:
                cause = cause or UnfitError.caused_by(error)
                refused = [problem.path for problem in problems_in(error)]
            except SpecError as error:
                cause = cause or UnfitError.caused_by(error)
                refused = [path for path in _paths(entry) if path[-1] in _LIKELY_TO_CLASH]
            else:
                return entry
            # One at a time: a second fault in a key that is gone would cost its whole group.
            if not any(drop_key(entry, path) for path in refused):
                raise cause

    def _with_omissions(self, entry: Data) -> Data:
        patch = self._patch(entry)
        for keys in _deleted(patch):
            shortest = _SHORTEST_OMITTED + (keys[-2:-1] == ["metadata"])
            for length in range(shortest, _LONGEST_OMITTED + 1):
                field = ".".join(keys[-length:])
                if field in entry.get("omit", ()):
                    break
                trial = entry | {"omit": [*entry.get("omit", ()), field]}
                if _adds_nothing(smaller := self._patch(trial), patch):
                    entry, patch = trial, smaller
                    break
        return entry

    def _pruned(self, entry: Data) -> Data:
        """Without the keys that the patch overrides, since an edit of one would do nothing."""
        size = size_of(self._patch(entry))
        omitted = [("omit", index) for index in reversed(range(len(entry.get("omit", ()))))]
        for path in (*_paths(entry), *omitted):
            trial = deepcopy(entry)
            if path[-1] in _KEPT or path == ("omit",) or not _drop(trial, path):
                continue
            if (patch := self._patch(trial)) is not None and size_of(patch) <= size:
                entry, size = trial, size_of(patch)
        return entry

    def _with_orders(self, entry: Data, patch: Data) -> Data:
        orders: list[list[str]] = entry.pop("listOrder", [])
        entry |= present(listOrder=orders)  # Last, as it is of least interest.
        # An order can also catch another list, which then needs its own.
        while True:
            found = misordered(self.rendered(entry | patch), self.wanted)
            if (new := next((names for names in found if names not in orders), None)) is None:
                return entry
            orders = [*orders, new]
            entry = entry | {"listOrder": orders}


def _deleted(patch: Data | None) -> Iterator[list[str]]:
    for path in (path for path, leaf in leaves(patch) if leaf == DELETE):
        yield [step for step in path if isinstance(step, str)]


def _adds_nothing(patch: Data | None, before: Data | None) -> bool:
    """Whether `patch` has fewer deletions than `before`, and no more values."""
    if patch is None:
        return False
    ours, theirs = ([leaf == DELETE for _, leaf in leaves(one)] for one in (patch, before))
    return ours.count(True) < theirs.count(True) and ours.count(False) <= theirs.count(False)


def _paths(entry: Data, at: FieldPath = ()) -> Iterator[FieldPath]:
    for key, value in entry.items():
        yield (*at, key)
        if isinstance(value, dict) and (key in _OPENED or (at and at[-1] in _NAMED)):
            yield from _paths(value, (*at, key))


def drop_key(entry: Data, path: FieldPath) -> bool:
    """Drops the innermost key on the way to `path` that stands alone. False if there is none."""
    known = set(_paths(entry))
    starts = (path[:length] for length in range(len(path), 0, -1))
    found = next((start for start in starts if start in known), ())
    return bool(found) and found[-1] not in ("adopted", "namespace") and _drop(entry, found)


def _drop(entry: Any, path: FieldPath) -> bool:
    """Also drops the maps and lists that this leaves empty, except a group's own."""
    step, *rest = path
    if isinstance(entry, dict) and step not in entry:
        return False
    if rest and not _drop(entry[step], tuple(rest)):
        return False
    if not rest or (not entry[step] and step in {*_OPENED, "omit"}):
        del entry[step]
    return True
