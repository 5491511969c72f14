"""Values that are not known when a stack is rendered.

They sit as leaves in rendered data. `rayfleet.resolve` turns them into Outputs, and rules see
them as unknown. They are objects and not markers in strings, so no user's text can pose as one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any


class Late:
    """A value that is not known yet."""


@dataclass(frozen=True)
class Ref(Late):
    """The `attribute` of something that the component is given or has registered as `source`."""

    source: str
    attribute: str
    secret: bool = False

    def __str__(self) -> str:
        return f"<{self.source}.{self.attribute}>"


@dataclass(frozen=True)
class Concat(Late):
    """One string, made of text and late values."""

    parts: tuple[str | Late, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


@dataclass(frozen=True)
class Json(Late):
    """A JSON string of data that holds late values. Rules can still read the known parts."""

    data: Any


class Generated(Late, ABC):
    """Text that is slow to build and that no rule reads. It is built when deployed or printed."""

    @abstractmethod
    def text(self) -> str: ...

    def __str__(self) -> str:
        return self.text()


CONFIG_SECRETS = "secrets"


def config_secret(name: str) -> Ref:
    return Ref(CONFIG_SECRETS, name, secret=True)
