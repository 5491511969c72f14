"""The line for rayfleet in a new project's requirements.txt.

rayfleet is on no package index, so its bare name would install whatever a stranger publishes there.
"""

import json
import re
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from rayfleet.errors import InputError

_VENDOR = "vendor"
_WHEEL = re.compile(r"rayfleet-[\w.+!-]+\.whl", re.ASCII)
_URL = re.compile(r"(git\+(https?|ssh|file)|https?|file)://[^\s]+")
_ASK = "Say where it comes from: --from git+https://HOST/OWNER/rayfleet@TAG, or --from FILE.whl."


@dataclass(frozen=True)
class Requirement:
    line: str
    """The line in requirements.txt."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Files inside the project that the line refers to: a vendored wheel."""

    @property
    def is_local(self) -> bool:
        """Whether it is a path that only this machine can install from."""
        return "file://" in self.line


def requirement_for(source: str) -> Requirement:
    """The requirement for `--from`: a URL, a wheel or a checkout."""
    if _URL.fullmatch(source):
        return _from_url(source)
    if "://" in source or re.match(r"[\w.-]+@[\w.-]+:", source):
        raise InputError(f"--from is not a URL that pip installs from. {_ASK}")
    path = Path(source)
    if _WHEEL.fullmatch(path.name):
        return _vendored(path)
    if source and (path / "components" / "rayfleet").is_dir():
        return Requirement(f"rayfleet @ {path.resolve().as_uri()}")
    raise InputError(f"{source} is neither a wheel nor a checkout of rayfleet. {_ASK}")


def installed_requirement() -> Requirement:
    """The requirement for the running copy of rayfleet, from the URL that pip or uv recorded."""
    try:
        recorded = distribution("rayfleet").read_text("direct_url.json")
    except PackageNotFoundError:
        recorded = None
    if not recorded:
        raise InputError(f"This rayfleet was not installed from a URL or a file. {_ASK}")
    return recorded_requirement(json.loads(recorded))


def recorded_requirement(origin: dict[str, Any]) -> Requirement:
    url, fragments = origin["url"], []
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif digest := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
        fragments.append(f"sha256={digest}")
    if folder := origin.get("subdirectory"):
        fragments.append(f"subdirectory={quote(folder)}")
    return _from_url(f"{url}#{'&'.join(fragments)}" if fragments else url)


def _from_url(url: str) -> Requirement:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InputError(f"--from is not a URL that pip installs from. {_ASK}") from None
    path = Path(url2pathname(parts.path))
    if parts.scheme == "file" and _WHEEL.fullmatch(path.name):
        return _vendored(path)
    # Over ssh the user is a login, such as git. Over HTTP it is often the token itself.
    login = parts.password if parts.scheme.endswith("ssh") else parts.netloc.rpartition("@")[0]
    if login and not re.fullmatch(r"([\w-]+:|\$\{\w+\}:)?\$\{\w+\}", login):
        raise InputError(
            "The URL holds a credential, which would be committed with requirements.txt. "
            "Write ${NAME} in its place: pip reads that from the environment."
        )
    # After a name, older versions of pip refuse a git URL that has no host.
    return Requirement(url if parts.scheme == "git+file" else f"rayfleet @ {url}")


def _vendored(wheel: Path) -> Requirement:
    """Copies the wheel into the project, so that CI can install it."""
    try:
        content = wheel.read_bytes()
    except OSError as error:
        raise InputError(f"{wheel}: {error.strerror}. {_ASK}") from None
    return Requirement(f"./{_VENDOR}/{wheel.name}", {f"{_VENDOR}/{wheel.name}": content})
