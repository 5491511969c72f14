"""The image mirror against upstream's real charts, as Helm renders them. Nothing is pulled."""

import tarfile
from functools import cache

import pytest
import yaml

from rayfleet import versions
from rayfleet.graph.loaded import render_loaded
from rayfleet.render.mirror.charts import DEFAULT_SOURCES
from rayfleet.render.mirror.images import mirrored_image
from rayfleet.spec.freeform import leaves
from rayfleet.spec.image_mirror import ImageMirrorSpec
from tests.support.charts import templated
from tests.support.karmada_chart import packaged
from tests.support.mirror import MIRROR, images_in, stack_with
from tests.support.serving import SERVING
from tests.support.stacks import ROOT

CHARTS = [one for one in vars(versions).values() if isinstance(one, versions.PinnedChart)]
# Kueue's release puts its own registry in the chart, where a checkout has the staging one.
AS_RELEASED = (b"us-central1-docker.pkg.dev/k8s-staging-images", b"registry.k8s.io")
EACH_CHART = pytest.mark.parametrize("chart", CHARTS, ids=lambda chart: chart.name)


def default_values(folder):
    """By the path of a value, with those of the subcharts."""
    texts = {(path.parent.name,): path.read_bytes() for path in folder.glob("charts/*/values.yaml")}
    for path in folder.glob("charts/node-feature-discovery-*.tgz"):
        with tarfile.open(path) as archive:
            texts["nfd",] = archive.extractfile("node-feature-discovery/values.yaml").read()
    texts[()] = (folder / "values.yaml").read_bytes().replace(*AS_RELEASED)
    return {
        ".".join(map(str, (*prefix, *at))): value
        for prefix, text in texts.items()
        for at, value in leaves(yaml.load(text, yaml.CSafeLoader))
    }


@cache
def releases(registry):
    mirror = registry and {"registry": registry}
    files = [ROOT / "stacks" / f"Pulumi.{name}.yaml" for name in ("prod", "prod-fleet")]
    files.insert(0, ROOT / "tests" / "stacks" / "Pulumi.karpenter.yaml")
    bundles = (render_loaded(stack_with(path, mirror)) for path in (*files, SERVING))
    return {r.chart.name: r for b in bundles for server in b.api_servers() for r in server.charts}


@EACH_CHART
def test_helm_renders_the_same_images_all_in_the_mirror(chart, tmp_path):
    folder = packaged(chart, tmp_path)

    def images(registry):
        objects = templated(releases(registry)[chart.name], folder)
        return set(images_in([o for o in objects if o["kind"] != "CustomResourceDefinition"]))

    mirror = ImageMirrorSpec(registry=MIRROR)
    mirrored = images(MIRROR)

    assert mirrored == {mirrored_image(image, mirror) for image in images(None)} != set()
    assert [image for image in mirrored if not image.startswith(f"{MIRROR}/")] == []


@EACH_CHART
def test_the_table_has_every_image_of_the_charts_values_also_of_optional_parts(chart, tmp_path):
    defaults = default_values(packaged(chart, tmp_path))
    sources = {
        name: value
        for name, value in defaults.items()
        if value and name.endswith((".registry", "image_registry", "mage.repository"))
        if not (
            name.endswith(".repository") and defaults.get(name.replace("repository", "registry"))
        )
    }
    table = DEFAULT_SOURCES[chart.name]

    assert sources.items() - table.items() == set()
    # Envoy Gateway's is empty, which leaves each image in the registry that it names.
    assert all(defaults.get(name) in (value, "") for name, value in table.items())
