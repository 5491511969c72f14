"""Masks secrets in text that a workload wrote, before it reaches a terminal or a CI log."""

import base64
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from rayfleet.checks.model.security.credentials import masked
from rayfleet.live.observation import at
from rayfleet.render.bundle import Data

MASK = "[secret]"

_SHORTEST_VALUE = 4
# A Secret may hold a whole file, of which a program prints one field.
_LONG_WORD = re.compile(r"[\w+/=.-]{12,}")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


def secret_names(pod: Data) -> set[str]:
    """The Secrets that its containers can read."""
    spec = pod.get("spec", {})
    containers = [*spec.get("initContainers", ()), *spec.get("containers", ())]
    volumes = spec.get("volumes", ())
    names = [
        *(at(v, "valueFrom", "secretKeyRef", "name") for c in containers for v in c.get("env", ())),
        *(at(s, "secretRef", "name") for c in containers for s in c.get("envFrom", ())),
        *(at(volume, "secret", "secretName") for volume in volumes),
        *(at(s, "secret", "name") for v in volumes for s in at(v, "projected", "sources") or ()),
    ]
    return set(filter(None, names))


def redacted(text: str, secrets: Iterable[Data]) -> str:
    """Without the values of `secrets`, or anything else that looks like a credential."""
    text = _TERMINAL_CODES.sub("", text)
    forms = {form for secret in secrets for form in _forms(secret) if len(form) >= _SHORTEST_VALUE}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, MASK)
    return masked(text, MASK)


def _forms(secret: Data) -> Iterator[str]:
    for encoded in (secret.get("data") or {}).values():
        value = base64.b64decode(encoded).decode(errors="replace")
        yield encoded
        yield from _LONG_WORD.findall(value)
        for line in map(str.strip, value.splitlines()):
            yield from (line, quote(line, safe=""), repr(line)[1:-1])
