"""KubeRay and Volcano in pods, installed from upstream's charts if those are available."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from rayfleet.errors import RayfleetError
from rayfleet.render.bundle import Data
from rayfleet.sandbox import operators
from rayfleet.sandbox.cluster import Cluster
from rayfleet.sandbox.errors import announce
from rayfleet.sandbox.images.catalogue import KUBERAY_IMAGE, VOLCANO_IMAGE
from rayfleet.sandbox.programs.cache import run_logged
from rayfleet.sandbox.programs.published_plugin import downloads_allowed
from rayfleet.sources.charts import ChartFiles, read_chart
from rayfleet.sources.crds import with_compact_crds
from rayfleet.sources.staging import stage_chart
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.versions import KUBERAY_CHART, VOLCANO_CHART, PinnedChart

IMAGES = (
    KUBERAY_IMAGE,
    *(VOLCANO_IMAGE.format(name) for name in operators.PROGRAMS if name.startswith("vc-")),
)

# A checkout of Volcano has its chart at installer/helm/chart/volcano.
_DEEPEST_CHART = 5
_VOLCANO_VALUES = {
    "basic": {"image_pull_policy": "IfNotPresent"},
    "custom": {"enabled_admissions": ",".join(operators.WEBHOOKS)},
}
# Like the sandbox's other pods it requests nothing, since the stack's checks cannot know of it.
_KUBERAY_VALUES = {
    "resources": None,
    "batchScheduler": {"name": "volcano"},
    "featureGates": [{"name": "RayCronJob", "enabled": True}],
    "leaderElectionEnabled": False,
    "livenessProbe": {"failureThreshold": 120},
}
# In this order, since KubeRay needs Volcano's CRDs.
_RELEASES: Mapping[PinnedChart, tuple[str, Data]] = {
    VOLCANO_CHART: ("volcano-system", _VOLCANO_VALUES),
    KUBERAY_CHART: ("kuberay-system", _KUBERAY_VALUES),
}

Charts = Mapping[PinnedChart, ChartFiles]


def find(folder: Path | None) -> Charts | None:
    """Both charts, from under `folder` or else downloaded. None if either is missing."""
    charts = {}
    for chart in _RELEASES:
        if not (files := _read(chart, folder)):
            announce(
                f"Chart {chart.name} {chart.version} is not available, so KubeRay and Volcano will "
                "run as processes beside the nodes. With --charts FOLDER they run in pods."
            )
            return None
        charts[chart] = files
    return charts


def are_installed(cluster: Cluster) -> bool:
    return _marker(cluster).exists()


def install(cluster: Cluster, helm: Path, charts: Charts) -> None:
    announce("Installing the charts of Volcano and KubeRay.")
    with ThreadPoolExecutor(1) as pool:
        staged = pool.map(lambda chart: _stage(cluster, chart, charts[chart]), _RELEASES)
        for (chart, (namespace, values)), path in zip(_RELEASES.items(), staged, strict=True):
            values_file = cluster.folder / f"{chart.name}.values.json"
            values_file.write_text(json.dumps(values))
            target = ["--namespace", namespace, "--create-namespace", "--timeout", "10m"]
            run_logged(
                [helm, "upgrade", "--install", chart.name, path, "--values", values_file, *target],
                cluster.processes.log(f"helm-{chart.name}"),
                f"Helm could not install {chart.name}. Run `rayfleet sandbox down` and try again.",
                environment={"HOME": str(cluster.folder), "KUBECONFIG": str(cluster.kubeconfig)},
                folder=cluster.folder,
            )
    _marker(cluster).touch()


def wait_until_ready(cluster: Cluster) -> None:
    """Waits until the webhook admits a queue, and the scheduler has made the default one."""
    queue = {"apiVersion": operators.SCHEDULING, "kind": "Queue", "spec": {}}
    cluster.processes.wait_until(
        lambda: cluster.api.admits(operators.QUEUES, queue | {"metadata": {"name": "trial"}}),
        "Volcano's webhook",
    )
    cluster.processes.wait_until(
        lambda: cluster.api.answers(f"{operators.QUEUES}/default"), "Volcano's scheduler"
    )


def _stage(cluster: Cluster, chart: PinnedChart, files: ChartFiles) -> str:
    return stage_chart(chart.name, with_compact_crds(files, keep=False), cluster.folder)


def _marker(cluster: Cluster) -> Path:
    return cluster.folder / "charts-installed"


def _read(chart: PinnedChart, folder: Path | None) -> ChartFiles | None:
    sources = [ChartSourceSpec(path=str(path)) for path in _candidates(chart, folder)]
    for source in sources + ([ChartSourceSpec()] if downloads_allowed() else []):
        with suppress(RayfleetError):
            return read_chart(chart, source, Path.cwd())
    return None


def _candidates(chart: PinnedChart, folder: Path | None) -> Iterator[Path]:
    if folder:
        yield from sorted(folder.glob(f"{chart.name}-*.tgz"))
        for depth in range(_DEEPEST_CHART):
            found = folder.glob("*/" * depth + f"{chart.name}/Chart.yaml")
            yield from sorted(path.parent for path in found)
