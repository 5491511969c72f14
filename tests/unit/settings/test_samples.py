"""How many of KubeRay's own samples a stack file can say without a patch."""

import re

import yaml

from tests.support.adoption import comparable, imported
from tests.support.rules import SHARED, needs_shared

_TPU_OR_OTHER_SCHEDULER = re.compile(r"google\.com/tpu|kai\.scheduler|yunikorn|scheduler-plugins")


def ray_objects(folder):
    for path in sorted(folder.rglob("*.yaml")):
        text = path.read_text()
        if not _TPU_OR_OTHER_SCHEDULER.search(path.name + text):
            objects = filter(None, yaml.safe_load_all(text))
            yield from ((path.name, one) for one in objects if one["kind"].startswith("Ray"))


def needs_no_patch(body):
    """Whether it comes out as typed keys alone, which render the same object."""
    result = imported(body)
    ray = result.config.get("rayfleet:ray", {}) if result.status == 0 else {}
    entries = [one for key in ("clusters", "jobs", "services") for one in ray.get(key, {}).values()]
    is_typed = [("patch" in entry) for entry in entries] == [False]
    return is_typed and comparable(result.objects()) == comparable([body])


@needs_shared
def test_nine_in_ten_need_no_patch():
    samples = list(ray_objects(SHARED / "upstream" / "kuberay" / "samples"))
    patched = [name for name, body in samples if not needs_no_patch(body)]

    print(f"{len(samples) - len(patched)} of {len(samples)} need no patch. The others: {patched}")
    assert len(samples) >= 25
    assert len(patched) <= len(samples) / 10
