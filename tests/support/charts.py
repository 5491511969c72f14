"""Upstream's real charts, from checkouts outside this repository."""

import json
import os
import shutil
import subprocess
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest
import yaml

from rayfleet.sandbox.programs.locate import program_path
from rayfleet.versions import PinnedChart
from tests.support.stacks import UPSTREAM

VARIABLE = "RAYFLEET_TEST_CHARTS"
_MAX_DEPTH = 5
# Karpenter's release sets the chart's version and image after the tag.
_PUBLISHED_AS = {("karpenter", "1.13.0"): "1.14.1"}


@cache
def _charts():
    listed = [Path(entry) for entry in os.environ.get(VARIABLE, "").split(os.pathsep) if entry]
    found = []
    for checkout in listed or sorted(UPSTREAM.glob("*")):
        for depth in range(_MAX_DEPTH):
            for path in sorted(checkout.glob("*/" * depth + "Chart.yaml")):
                try:
                    found.append((yaml.load(path.read_text(), yaml.BaseLoader), path.parent))
                except yaml.YAMLError:
                    continue
    return found


def real_chart(pinned):
    """The folder of a `PinnedChart`. Skips the test where there is none."""
    for metadata, folder in _charts():
        version = metadata.get("version", "").lstrip("v")
        version = _PUBLISHED_AS.get((metadata.get("name"), version), version)
        if metadata.get("name") == pinned.name and fnmatch(version, pinned.version.lstrip("v")):
            return folder.resolve()
    pytest.skip(f"no checkout in {VARIABLE} or ../src holds chart {pinned.name} {pinned.version}")


def real_chart_with_dependencies(pinned, folder):
    """A copy under `folder`, with the subcharts that a checkout lacks and a release holds."""
    copy = shutil.copytree(real_chart(pinned), folder / pinned.name)
    for wanted in yaml.load((copy / "Chart.yaml").read_text(), yaml.BaseLoader)["dependencies"]:
        if "repository" in wanted:
            source = real_chart(PinnedChart(wanted["name"], wanted["version"], ""))
            shutil.copytree(source, copy / "charts" / wanted["name"])
    return copy


def templated(release, chart, values=None):
    """The objects of a `ChartRelease`, as Helm renders them from the folder `chart`."""
    command = [program_path("helm"), "template", release.name, chart, "--values", "-"]
    output = subprocess.run(
        [*command, "--namespace", release.namespace],
        input=json.dumps(values or release.values, default=lambda late: "late"),
        capture_output=True,
        text=True,
    )
    assert output.returncode == 0, output.stderr
    objects = list(filter(None, yaml.load_all(output.stdout, yaml.CSafeLoader)))
    for body in objects:
        body["metadata"].setdefault("namespace", release.namespace)
    return objects
