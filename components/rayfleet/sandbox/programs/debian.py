"""Packages from this machine's apt sources, unpacked into the cache and never installed."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.programs.cache import digest_of, fill_once, log_of, run_logged
from rayfleet.sources.cache import cache_folder

# apt keeps its state in a scratch folder, and believes that nothing is installed. The machine's
# hooks are cleared, because they write to the machine's own folders.
_APT_SETTINGS = """\
#clear APT::Update;
#clear APT::Install;
#clear AptCli::Hooks;
#clear DPkg;
Dir::State "{folder}";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
Dir::Log "{folder}";
Acquire::Languages "none";
Acquire::GzipIndexes "false";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
"""
_UNPACK = """
for name in bin sbin lib lib64; do mkdir -p "root/usr/$name"; ln -s "usr/$name" "root/$name"; done
for package in apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" |
        tar --extract --keep-directory-symlink --exclude ./usr/share/doc --exclude ./usr/share/man \
            --exclude ./usr/share/locale --directory root
done
"""


@dataclass(frozen=True)
class DebianPackages:
    """Debian packages with their dependencies. Their scripts never run, so no service starts."""

    names: tuple[str, ...]


def unpacked_root(packages: DebianPackages) -> Path:
    """A root folder that holds the packages' files."""
    folder = cache_folder() / "debian" / f"{packages.names[0]}-{digest_of(packages.names)}"
    return fill_once(folder, lambda: _unpack(packages, folder)) / "root"


def _unpack(packages: DebianPackages, folder: Path) -> None:
    names = ", ".join(packages.names)
    announce(f"Fetching {names} with apt-get. Nothing is installed on this machine.")
    shutil.rmtree(folder, ignore_errors=True)
    state = folder / "apt"
    for part in ("lists", "archives"):
        (state / part / "partial").mkdir(parents=True)
    (state / "apt.conf").write_text(_APT_SETTINGS.format(folder=state))
    apt = ["apt-get", "--yes", "--config-file", str(state / "apt.conf")]
    for command in (
        [*apt, "update"],
        [*apt, "install", "--download-only", *packages.names],
        ["bash", "-euo", "pipefail", "-c", _UNPACK],
    ):
        run_logged(
            command,
            log_of(folder),
            f"Could not get {names}. Check that `apt-get update` works.",
            folder=folder,
            while_running=lambda: announce("  still fetching"),
        )
    shutil.rmtree(state)
