"""The forms of text that fields ask for, by the names that the tables give them."""

import re
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address, ip_network

from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.conventions import names
from rayfleet.spec.quantity import parse_quantity

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_SIZES = r"cpu|memory|ephemeral-storage|hugepages-.+"
_COUNTS = (
    r"pods|services(?:\.nodeports|\.loadbalancers)?|secrets|configmaps|resourcequotas"
    r"|persistentvolumeclaims|replicationcontrollers"
)
_Test = Callable[[str], object]


def _like(pattern: str) -> _Test:
    return lambda text: re.fullmatch(pattern, text)


def _known_or_prefixed(pattern: str) -> _Test:
    return lambda text: names.is_label_key(text) and ("/" in text or re.fullmatch(pattern, text))


def _is_address(text: str) -> object:
    # Kubernetes still takes leading zeros in its older fields.
    return ip_address(re.sub(r"\b0+(?=\d)", "", text))


def _is_amount(text: str) -> bool:
    return parse_quantity(text) >= 0


_FORMATS: dict[str, tuple[_Test, str]] = {
    "name": (names.is_dns_subdomain, "lower-case letters, digits, '-' and '.'"),
    "DNS label": (names.is_dns_label, names.DNS_LABEL_FORM),
    "label key": (names.is_label_key, f"an optional prefix/ and {names.LABEL_FORM}"),
    "label value": (names.is_label_value, names.LABEL_FORM),
    "port name": (
        names.is_port_name,
        "a number without quotes, or at most 15 lower-case letters, digits and '-'",
    ),
    "file name": (_like(r"(?!\.\.|\.$)[-.\w]{1,253}"), "letters, digits, '-', '_' and '.'"),
    "variable name": (_like(r"[ -<>-~]+"), "printable ASCII without '='"),
    "relative path": (_like(r"(?!/|\.\.|.*/\.\.(?:/|$)).*"), "one without '..' or a leading '/'"),
    "absolute path": (_like("/.*"), "one that starts with '/'"),
    "search domain": (
        lambda text: names.is_dns_subdomain(text.replace("_", "a").removesuffix(".") or "a"),
        "a domain in lower case",
    ),
    "IP address": (_is_address, "one like 10.0.0.1"),
    "cluster IP": (lambda text: text == "None" or _is_address(text), "None, or an IP address"),
    "CIDR": (lambda text: "/" in text and ip_network(text, strict=False), "one like 10.0.0.0/16"),
    "percentage": (_like(r"\d+%"), "one like 25%, or a number without quotes"),
    "duration": (
        _like(rf"[-+]?(?:0|(?:{_NUMBER}(?:[nuµμm]?s|m|h))+)"),
        "numbers with the unit s, m or h, like 90s or 1h30m",
    ),
    "number of seconds": (_like(r"0*[1-9]\d*"), 'one above 0 with no unit, like "3600"'),
    "amount": (_is_amount, "one like 500m or 1Gi"),
    "amount or percentage": (
        lambda text: re.fullmatch(rf"{_NUMBER}%", text) or _is_amount(text),
        "one like 500Mi or 5%",
    ),
    "resource name": (
        _known_or_prefixed(rf"(?:requests\.|limits\.)?(?:{_SIZES}|storage)"),
        "cpu, memory, ephemeral-storage, storage, or a name with a prefix/",
    ),
    "quota name": (
        _known_or_prefixed(rf"(?:requests\.|limits\.)?(?:{_SIZES})|requests\.storage|{_COUNTS}"),
        "one like requests.cpu, limits.memory, pods, count/jobs.batch or requests.nvidia.com/gpu",
    ),
    "type of limit": (
        _known_or_prefixed("Container|Pod|PersistentVolumeClaim"),
        "Container, Pod or PersistentVolumeClaim",
    ),
    "capacity": (_like("storage"), "storage"),
    "reserved resource": (
        _like("cpu|memory|ephemeral-storage|pid"),
        "cpu, memory, ephemeral-storage or pid",
    ),
    "eviction signal": (
        _like(r"(?:memory|pid)\.available|(?:node|image)fs\.(?:available|inodesFree)"),
        "one like memory.available, nodefs.available or imagefs.inodesFree",
    ),
}


@lru_cache(maxsize=1024)
def format_fix(name: str, text: str) -> str | None:
    """None if the text has that form, or holds a word in capitals that a script will replace."""
    test, form = _FORMATS[name]
    try:
        if test(text):
            return None
    except ValueError:
        pass
    is_stand_in = is_placeholder(text) or re.search(r"(?<!\d)[A-Z]{3}", text)
    return None if is_stand_in else f"Use {form}."
