"""Stand-ins for charts: a name and a version, with nothing inside."""

import yaml

from rayfleet.graph.loaded import render_loaded
from tests.support.stacks import load_text


def with_stand_in_charts(config, folder):
    """A copy of a stack's `config` whose every chart is an empty one under `folder`."""
    text = yaml.safe_dump({"config": config})
    config = yaml.safe_load(text)["config"]
    for cluster in render_loaded(load_text(text)).clusters.values():
        for release in cluster.charts:
            chart = folder / release.chart.name
            chart.mkdir(parents=True, exist_ok=True)
            metadata = {"apiVersion": "v2", "name": chart.name, "version": release.chart.version}
            (chart / "Chart.yaml").write_text(yaml.safe_dump(metadata))
            settings = config[f"rayfleet:{release.origin[0]}"]
            for key in release.origin[1:]:
                settings = settings.setdefault(key, {})
            settings["chart"] = {"path": str(chart)}
    return config
