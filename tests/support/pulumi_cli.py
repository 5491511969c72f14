"""A Pulumi project in a temporary folder, driven through the real command."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict

import yaml

from tests.support.stacks import ROOT, config_of

_TIMEOUT_SECONDS = 600


class PulumiProject:
    """`environment` gives the backend, the passphrase and the programs, as a sandbox's does."""

    def __init__(self, folder, environment, stack="test", program=None):
        self.folder, self.stack = folder, stack
        self.environment = environment
        shutil.copytree(ROOT / "infra", folder / "infra", True, shutil.ignore_patterns(".rayfleet"))
        shutil.copy(ROOT / "Pulumi.yaml", folder)
        (folder / ".venv").symlink_to(sys.prefix)
        (folder / "stacks").mkdir()
        if program:
            self.write_program(program)
        self.stack_file = folder / "stacks" / f"Pulumi.{stack}.yaml"
        self.run("stack", "init")

    def write_program(self, source):
        (self.folder / "infra" / "__main__.py").write_text(source)

    def configure(self, **sections):
        """Replaces the stack's sections, and keeps its salt and its secrets."""
        self.set_config(config_of(**sections))

    def secrets(self):
        """The section that `pulumi config set --secret` wrote, if it has."""
        config = yaml.safe_load(self.stack_file.read_text()).get("config", {})
        return {"secrets": config["rayfleet:secrets"]} if "rayfleet:secrets" in config else {}

    def set_config(self, config):
        settings = yaml.safe_load(self.stack_file.read_text())
        kept = {k: v for k, v in settings.get("config", {}).items() if k == "rayfleet:secrets"}
        self.stack_file.write_text(yaml.safe_dump(settings | {"config": kept | config}))

    def start(self, *arguments, **options):
        return subprocess.Popen(
            ["pulumi", *arguments, "--stack", self.stack, "--non-interactive", "--color", "never"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            **({"stderr": subprocess.STDOUT} | options),
        )

    def run(self, *arguments, succeeds=True, **options):
        """Returns what it printed."""
        with self.start(*arguments, **options) as process:
            try:
                output, errors = process.communicate(timeout=_TIMEOUT_SECONDS)
            except BaseException:
                process.kill()
                raise
        assert (process.returncode == 0) == succeeds, f"{output}{errors or ''}"
        return output

    def up(self, *arguments, succeeds=True):
        return self.run("up", "--yes", "--skip-preview", *arguments, succeeds=succeeds)

    def destroy(self):
        return self.run("destroy", "--yes", "--skip-preview")

    def changes(self, *arguments):
        """A preview's operations other than `same`, by `Kind name`."""
        changes = defaultdict(set)
        for step in self._json("preview", "--json", *arguments)["steps"]:
            _, _, types, name = step["urn"].split("::", 3)
            if step["op"] not in ("same", "refresh"):
                changes[f"{types.rpartition(':')[2]} {name}"].add(step["op"])
        return {
            resource: "replace" if "replace" in operations else operations.pop()
            for resource, operations in changes.items()
        }

    def outputs(self):
        return self._json("stack", "output", "--json")

    def state(self):
        return self._json("stack", "export")["deployment"]

    def _json(self, *arguments):
        return json.loads(self.run(*arguments, stderr=subprocess.PIPE))
