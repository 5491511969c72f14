"""A value inside an object, with its path.

Rules read objects through it, so that they need no checks for missing, mistyped or unknown values.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.late import Late
from rayfleet.spec.quantity import parse_quantity

_NOTHING: Iterator[Any] = iter(())
_new = object.__new__


class UnknownValueError(Exception):
    """A rule needed a value that is not known yet. It is reported as unchecked."""

    def __init__(self, field: "Field") -> None:
        self.field = field


class Field:
    """One value and its path.

    A value of the wrong type reads as absent, since the schema rules report it. Reading a value
    that is not known yet raises UnknownValueError; indexing into it does not.
    """

    __slots__ = ("_key", "_parent", "raw")

    def __init__(self, raw: Any, parent: "Field | None" = None, key: str | int = "") -> None:
        self.raw = raw
        self._parent = parent
        self._key = key

    def __getitem__(self, key: str | int) -> "Field":
        raw = self.raw
        if type(raw) is dict:
            raw = raw.get(key)
        elif raw is not None:
            if isinstance(raw, Late):
                return self
            within = type(raw) is list and isinstance(key, int) and key < len(raw)
            raw = raw[key] if within else None
        # This is the checks' most frequent call, and `__init__` would be a third of its time.
        child = _new(Field)
        child.raw, child._parent, child._key = raw, self, key
        return child

    def __iter__(self) -> Iterator["Field"]:
        """The items of a list."""
        raw = self.raw
        if raw is None or (type(raw) is not list and not self._as(list)):
            return _NOTHING
        items = []
        for index, item in enumerate(raw):
            child = _new(Field)
            child.raw, child._parent, child._key = item, self, index
            items.append(child)
        return iter(items)

    def __bool__(self) -> bool:
        """Whether it is set at all; false and 0 are."""
        return self.raw is not None

    @property
    def path(self) -> FieldPath:
        return () if self._parent is None else (*self._parent.path, self._key)

    @property
    def root(self) -> "Field":
        return self if self._parent is None else self._parent.root

    def with_raw(self, raw: Any) -> "Field":
        """Another value at the same path."""
        return Field(raw, self._parent, self._key)

    def entries(self) -> Iterator[tuple[str, "Field"]]:
        if self.raw is None:
            return _NOTHING
        return iter([(key, Field(item, self, key)) for key, item in (self._as(dict) or {}).items()])

    def text(self) -> str | None:
        raw = self.raw
        value: str | None = raw if raw is None or type(raw) is str else self._as(str)
        return value

    def flag(self) -> bool | None:
        value: bool | None = None if self.raw is None else self._as(bool)
        return value

    def integer(self) -> int | None:
        raw = self.raw
        if raw is None or type(raw) is int:
            return raw
        value = self._as(float)
        return int(value) if value is not None and value % 1 == 0 else None

    def quantity(self) -> Fraction | None:
        value = None if self.raw is None else self._as(str, int, float)
        try:
            return None if value is None else parse_quantity(value)
        except ValueError:
            return None

    def texts(self) -> dict[str, str]:
        """A map such as labels."""
        return {
            key: value
            for key, value in (self._as(dict) or {}).items()
            if type(value) is str or self[key].text()  # Which raises on a late value.
        }

    def _as(self, *types: type) -> Any:
        if type(self.raw) in types:
            return self.raw
        if isinstance(self.raw, Late):
            raise UnknownValueError(self)
        return None


class TemplateField(Field):
    """The root of an object from a file, which a templating step may yet fill in."""

    __slots__ = ()
