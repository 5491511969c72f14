"""Validates the URIs from which Ray fetches code. Ray itself does so only at run time."""

from collections.abc import Iterator

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.problems import Problem

ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar.xz")
ARCHIVES_AND_WHEELS = (*ARCHIVES, ".whl")

_REMOTE = ("s3", "gs", "https", "http", "azure", "abfss", "file")


def package_problems(path: FieldPath, address: str, endings: tuple[str, ...]) -> Iterator[Problem]:
    """No message repeats the address, which may be a signed one."""
    scheme, separator, rest = address.partition("://")
    scheme = scheme.lower()
    if not separator:
        yield Problem(
            path,
            "This is a local path, and nothing uploads it from the deploying machine.",
            "Give an archive's address (s3://, gs://, https://), or put the code in the image.",
        )
    elif scheme == "local":
        if not rest.startswith("/") or rest.endswith(ARCHIVES_AND_WHEELS):
            yield Problem(
                path,
                "Ray reads local:// as the absolute path of a folder in every pod.",
                "Write it like local:///app, or file:///app/code.zip for an archive.",
            )
    elif scheme not in _REMOTE:
        yield Problem(
            path,
            "Ray cannot fetch code from this kind of address.",
            f"Start it with one of: {', '.join(f'{known}://' for known in _REMOTE)}.",
        )
    elif not rest.partition("#")[0].partition("?")[0].endswith(endings):
        yield Problem(
            path,
            "Ray fetches only archives, and would refuse this after the cluster has started.",
            f"Pack the code, and give an address that ends in one of: {', '.join(endings)}.",
        )
