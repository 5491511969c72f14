"""A copy of the repository with a sandbox of its own, in which `make` runs as a user runs it."""

import os
import shutil
import subprocess
import sys

from rayfleet.sandbox.lifecycle import Sandbox
from tests.support.stacks import ROOT


class Checkout:
    def __init__(self, folder, stack, charts=""):
        self.folder = folder / "checkout"
        self.sandbox = Sandbox(folder / "it's a sandbox")
        self.stack, self.charts = stack, charts
        for name in ("infra", "stacks"):
            ignored = shutil.ignore_patterns(".rayfleet")
            shutil.copytree(ROOT / name, self.folder / name, symlinks=True, ignore=ignored)
        for name in ("Makefile", "Pulumi.yaml"):
            shutil.copy(ROOT / name, self.folder)
        (self.folder / ".venv").symlink_to(sys.prefix)

    def start(self, line):
        return subprocess.Popen(
            ["bash", "-ec", line],
            cwd=self.folder,
            env=os.environ
            | {
                "RAYFLEET_SANDBOX_DIR": str(self.sandbox.folder),
                "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, line, *, succeeds=True):
        with self.start(line) as process:
            output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        return output

    def make(self, target):
        return self.run(f"make --old-file setup {target} STACK={self.stack} CHARTS='{self.charts}'")

    def shell(self, line, **options):
        return self.run(f'eval "$(.venv/bin/rayfleet sandbox env)"; {line}', **options)
