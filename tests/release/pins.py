"""What release e62be2b deployed and offered, kept in `pins/`. Later releases may only add to it.

Never record these anew to make a test pass. To pin a release, run `python -m tests.release.pins`
in an environment where that release is the installed rayfleet.
"""

import base64
import json
from functools import cache
from pathlib import Path

import dill

from tests.release.deploys import STACKS, deploy_stack, run_program
from tests.release.fingerprints import fingerprints, revealed, shortened
from tests.release.surface import SURFACES
from tests.support import two_of_each

PINS = Path(__file__).parent / "pins"
STACK_NAMES = sorted(path.name.split(".")[1] for path in STACKS.glob("Pulumi.*.yaml"))
LIBRARY = "two-of-each"
"""The program that uses every public component."""

_PLATFORM = "prod-outputs"


def pinned(name):
    return json.loads((PINS / f"{name}.json").read_text())


def provider(kind):
    """A dynamic provider, loaded from what the release wrote to state as the SDK loads it."""
    return dill.loads(base64.b64decode(pinned("providers")[kind]))


@cache
def deployed(name):
    if name == LIBRARY:
        return run_program(two_of_each.program)
    # The team's stack reads the outputs that the release left in the platform's state.
    platform = pinned(_PLATFORM) if name == "team" else None
    return deploy_stack((STACKS / f"Pulumi.{name}.yaml").read_text(), platform)


def output_paths(value, path=""):
    """Other stacks compare the text of `nodePools`, so there the value counts too."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from output_paths(item, f"{path}.{key}".removeprefix("."))
    elif path:
        yield f"{path}={shortened(value)}" if ".nodePools." in path else path


def _write(name, data):
    (PINS / f"{name}.json").write_text(json.dumps(data, indent=0, sort_keys=True) + "\n")


def _write_resources(name, by_type):
    """One resource a line."""
    groups = (
        f"{json.dumps(types)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in own.items())
        + "}"
        for types, own in by_type.items()
    )
    (PINS / f"resources.{name}.json").write_text("{\n" + ",\n".join(groups) + "\n}\n")


def record():
    _write(_PLATFORM, revealed(deployed("prod").outputs))
    _write("outputs", {n: sorted(output_paths(revealed(deployed(n).outputs))) for n in STACK_NAMES})
    providers, facts = {}, {}
    for name in (*STACK_NAMES, LIBRARY):
        _write_resources(name, fingerprints(deployed(name).resources))
        for resource in deployed(name).resources.values():
            if pickled := resource.inputs.get("__provider"):
                providers[resource.type.rpartition(":")[2]] = pickled
            if resource.type.endswith(":Deployed"):
                facts.setdefault(name, {})[resource.name] = resource.inputs["facts"]
    _write("providers", providers)
    _write("facts", facts)
    _write("certificate-parts", sorted(provider("Certificates").create({}).outs["parts"]))
    for name, lines in SURFACES.items():
        _write(name, sorted(lines()))


if __name__ == "__main__":
    record()
