"""`rayfleet render` of an imported stack gives the objects that went in."""

import random

import pytest
import yaml

from tests.support.adoption import RUNNING, comparable, imported, run_import, running_objects
from tests.support.adoption.generated import Generator
from tests.support.rules import SHARED, needs_shared


def objects_in(path):
    return [one for one in yaml.safe_load_all(path.read_text()) if "kind" in (one or {})]


SAMPLES = [
    path
    for project in ("kuberay", "volcano")
    for path in sorted((SHARED / "upstream" / project / "samples").rglob("*.yaml"))
]


@needs_shared
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_upstreams_samples(sample):
    objects, result = objects_in(sample), run_import(sample)

    if not objects:
        assert (result.status, result.text) == (2, "")
        return
    secrets = [one for one in objects if one["kind"] == "Secret"]
    assert result.status == 0, result.notes
    assert comparable(result.objects()) == comparable(o for o in objects if o not in secrets)
    assert all(secret["metadata"]["name"] in result.notes for secret in secrets)


def test_a_running_platform():
    result = run_import(RUNNING)

    assert (result.status, result.notes) == (0, "")
    assert comparable(result.objects()) == comparable(running_objects().values())
    assert sorted(result.config["rayfleet:manifests"]) == [
        "configmap-code",
        "deployment-gateway",
        "service-gateway",
        "service-partner",
        "serviceaccount-trainer",
    ]


def generated(seed):
    generator = Generator(random.Random(seed))
    return [generator.any_object(generator.pick("one", "two") + f"-{n}") for n in range(2)]


def typed_count(seed):
    objects = generated(seed)
    result = imported(*objects)
    assert result.status == 0, (seed, result.notes)
    assert comparable(result.objects()) == comparable(objects), seed
    return len(objects) - len(result.config.get("rayfleet:manifests", ()))


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 400), marks=pytest.mark.long)], ids=str
)
def test_generated_objects(seeds):
    # Keeping every object whole would pass the comparison too.
    assert sum(map(typed_count, seeds)) > len(seeds)
