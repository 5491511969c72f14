"""Version numbers as tuples, which compare in the right order.

`packaging` follows Python's own scheme, and refuses the likes of `v1.34.1-eks-3025e55`.
"""

import re

Version = tuple[int, ...]

_VERSION = re.compile(r"v?([0-9]{1,9})\.([0-9]{1,9})(?:\.([0-9]{1,9}))?")


def parse_version(text: str | None) -> Version | None:
    """The major, minor and patch version that `text` starts with. A missing patch is 0."""
    return _numbers(_VERSION.match((text or "").lstrip()))


def find_version(text: str) -> Version | None:
    """The first version anywhere in `text`, such as the output of `--version`."""
    return _numbers(_VERSION.search(text))


def version_of(text: str) -> Version:
    """For text that is known to be a version. Raises ValueError if it is not."""
    version = parse_version(text)
    if version is None:
        raise ValueError(f"{text!r} is not a version.")
    return version


def minor_of(text: str | None) -> int | None:
    """The 34 of 1.34, for projects such as Kubernetes whose major version is always 1."""
    version = parse_version(text)
    return version[1] if version and version[0] == 1 else None


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def _numbers(match: re.Match[str] | None) -> Version | None:
    return tuple(int(part or 0) for part in match.groups()) if match else None
