"""The syntax that Kubernetes allows for names and labels."""

import re
from functools import lru_cache

MAX_LABEL_LENGTH = 63

DNS_LABEL_PATTERN = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
DNS_LABEL_FORM = "at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
LABEL_PATTERN = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
"""A label's value, or the part of its key after the slash."""
LABEL_FORM = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

_DNS_LABEL = re.compile(DNS_LABEL_PATTERN)
_LABEL = re.compile(LABEL_PATTERN)
# Kubernetes limits the length of a whole subdomain, and not that of its parts.
_PART = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_PART}(?:\.{_PART})*")


def is_dns_label(name: str) -> bool:
    return _DNS_LABEL.fullmatch(name) is not None


def is_dns_subdomain(name: str) -> bool:
    return len(name) <= 253 and _SUBDOMAIN.fullmatch(name) is not None


def is_port_name(name: str) -> bool:
    has_letter = any(character.isalpha() for character in name)
    return len(name) <= 15 and is_dns_label(name) and has_letter and "--" not in name


def is_label_value(value: str) -> bool:
    return not value or _LABEL.fullmatch(value) is not None


@lru_cache(maxsize=1024)
def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(name) and is_label_value(name) and (not slash or is_dns_subdomain(prefix))
