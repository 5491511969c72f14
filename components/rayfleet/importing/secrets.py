"""Keeps the values of secrets out of an imported object."""

import base64
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rayfleet.checks.model.security.credentials import in_setting, without_credentials
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data
from rayfleet.render.pod_specs import map_at

MASK = "REDACTED"

# A shorter value, or one plain word such as a user's name, also occurs by chance.
_SHORTEST_VALUE, _LONGEST_WORD = 8, 19
# Keys such as `existingSecret` hold a Secret's name.
_NAMES_A_SECRET = ("Secret", "secret", "secretKey")
# Too unsure for a finding, but a file that is committed should err this way.
_SHORT_FOR_PASSWORD = re.compile(r"(?<=[_-])(?:pass|pwd)$|passphrase$", re.IGNORECASE)


def secret_values(secret: Data) -> Iterator[str]:
    values = [str(value) for value in map_at(secret, "stringData").values()]
    for encoded in map(str, map_at(secret, "data").values()):
        values += (encoded, _decoded(encoded))
    for value in map(str.strip, values):
        is_word = value.replace("-", "").isalpha() and value.islower()
        if len(value) >= _SHORTEST_VALUE and not (is_word and len(value) <= _LONGEST_WORD):
            yield value


def _decoded(encoded: str) -> str:
    """Empty unless it is text in base64."""
    with suppress(ValueError):
        return base64.b64decode(encoded).decode()
    return ""


@dataclass
class Redaction:
    """A variable is pointed at the Secret `secret_name`. Any other value is masked."""

    known_values: Collection[str]
    secret_name: str
    places: list[FieldPath] = field(default_factory=list)

    def of(self, value: Any, path: FieldPath = (), name: str = "") -> Any:
        if isinstance(value, list):
            flags = [str(word) if str(word).startswith("--") else "" for word in ("", *value)]
            return [self.of(item, (*path, i), flags[i]) for i, item in enumerate(value)]
        if isinstance(value, dict):
            return self._map(value, path, name)
        if not isinstance(value, str):
            return value
        is_encoded = path[:1] == ("binaryData",)
        text = _decoded(value) if is_encoded else value
        if (clean := self._text(text, name)) == text:
            return value
        self.places.append(path)
        return MASK if is_encoded else clean

    def _map(self, value: Data, path: FieldPath, name: str) -> Data:
        name, found = str(value.get("name", name)), len(self.places)
        own = self.of(value.get("value"), (*path, "value"), name)
        if len(self.places) > found and (path[-2:-1] == ("env",) or name.startswith("redis")):
            reference = {"secretKeyRef": {"name": self.secret_name, "key": name}}
            return {k: v for k, v in value.items() if k != "value"} | {"valueFrom": reference}
        return {
            key: own if key == "value" else self.of(item, (*path, key), _as_setting(key))
            for key, item in value.items()
        }

    def _text(self, text: str, name: str) -> str:
        clean = without_credentials(text, MASK)
        for known in self.known_values if name != _REFERENCE else ():
            clean = clean.replace(known, MASK)
        name = _SHORT_FOR_PASSWORD.sub("password", name)
        return MASK if clean == text and in_setting(name, text) else clean


_REFERENCE = "a name"


def _as_setting(key: str) -> str:
    if key in ("name", "namespace", "image", "key") or key.endswith("Name"):
        return _REFERENCE
    return "" if key.endswith(_NAMES_A_SECRET) else key
