"""A current Pulumi engine, beside the oldest supported one that tests use by default."""

import os
import shutil

from rayfleet.sandbox.programs.locate import program_path


def current_engine(folder):
    """Gives an environment the current engine, which looks for Python's hosts beside itself."""
    folder.mkdir(exist_ok=True)
    for host in program_path("pulumi").resolve().parent.glob("pulumi-*"):
        shutil.copy(host, folder)
    shutil.copy(program_path("current-pulumi"), folder / "pulumi")
    return lambda variables: variables | {"PATH": f"{folder}{os.pathsep}{variables['PATH']}"}
