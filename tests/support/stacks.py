"""Small stack files for tests."""

import textwrap
from pathlib import Path

import yaml

from rayfleet.finding import FindingsError
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.stack import stack_document, stack_from

ROOT = Path(__file__).parents[2]
UPSTREAM = ROOT.parent / "src"
EVERYTHING = ROOT / "tests" / "stacks" / "Pulumi.everything.yaml"

POOLS = {
    "system": {"instanceType": "m7i.xlarge", "min": 2, "max": 2},
    "gpu": {"instanceType": "g6.12xlarge", "min": 0, "max": 4},
}
CLUSTERS = {"main": {"existing": {"context": "rayfleet-sandbox"}, "nodePools": POOLS}}


def data(text):
    return yaml.safe_load(textwrap.dedent(text))


def config_of(**sections):
    """Each section is data or YAML text. The clusters default to one like the sandbox's."""
    return {
        f"rayfleet:{name}": data(section) if isinstance(section, str) else section
        for name, section in ({"clusters": CLUSTERS} | sections).items()
    }


def config_in(path):
    """With what the file takes from its bases."""
    return stack_document(path.read_text(), str(path)).data["config"]


def stack_text(**sections):
    return yaml.safe_dump({"config": config_of(**sections)}, sort_keys=False)


def load_text(text):
    return stack_from(stack_document(text, "Pulumi.test.yaml"))


def loaded(**sections):
    return load_text(stack_text(**sections))


def bundle_of(cluster="main", **sections):
    return render_loaded(loaded(**sections)).clusters[cluster]


def rendered(kind, **sections):
    """The body of the one object of this kind."""
    (body,) = (m.body for m in bundle_of(**sections).manifests if m.kind == kind)
    return body


def spec_errors(text):
    try:
        render_loaded(load_text(text))
    except FindingsError as error:
        return list(error.findings)
    return []
