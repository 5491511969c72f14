"""Stacks with an image mirror on every cluster."""

import yaml

from rayfleet.render.patch import merged
from tests.support.stacks import EVERYTHING, ROOT, config_in, load_text

MIRROR = "mirror.example.com/cache"
STACK_FILES = [*sorted((ROOT / "stacks").glob("Pulumi.*.yaml")), EVERYTHING]

_OPTIONS = {
    "prod-fleet": {"rayfleet:karmada": {"volcanoGlobal": {}}},
    "prod": {
        "rayfleet:volcano": {"loadAware": {"descheduler": {"image": "volcanosh/descheduler:1"}}}
    },
}


def stack_with(path, mirror):
    """With the optional parts that no shipped stack has."""
    config = config_in(path)
    config = merged(config, _OPTIONS.get(path.name.split(".")[1], {}))
    for cluster in config.get("rayfleet:clusters", {}).values() if mirror else ():
        cluster["imageMirror"] = mirror
    return load_text(yaml.safe_dump({"config": config}))


def images_in(data):
    """Every `image`, and every image that a flag hands to an operator."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from [value] if key == "image" and isinstance(value, str) else images_in(value)
    elif isinstance(data, list):
        for item in data:
            yield from images_in(item)
    elif isinstance(data, str) and data.startswith("--"):
        flag, _, value = data.partition("=")
        yield from [value] if flag.endswith(("-image", "-config-reloader")) else []
