"""The ConfigMap in which a platform publishes what the commands on a live cluster need to know.

It holds no chart values and no secret. Its readers may be older or newer than its writer, so
fields are only added, each with a default. Any other change raises `FORMAT`.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from pydantic import TypeAdapter

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Manifest, NodeShape
from rayfleet.render.karpenter.shapes import compact, expanded
from rayfleet.render.late import Generated
from rayfleet.render.monitoring.metrics_view import MetricsView
from rayfleet.render.objects import FORCE_APPLY, kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.spec.monitoring.section import ClusterMonitoringSpec
from rayfleet.spec.ray.section import KubeRayOperatorSpec
from rayfleet.spec.ray.submit import SubmitSpec
from rayfleet.spec.storage import StoreSpec
from rayfleet.spec.teams.own_stack import with_delivered_keys

PUBLICATION = "rayfleet-platform"
PUBLICATION_LABEL = "rayfleet.io/publication"
FORMAT = 1
KEY = f"platform.v{FORMAT}.json"

_ONLY_FOR_CREATION = {"patch", "cluster", "delete_data"}


@dataclass(frozen=True)
class Publication:
    """What one namespace may use. The queues' limits are read from the queues themselves."""

    platform: Platform = field(default_factory=Platform)
    team: str | None = None
    queues: tuple[str, ...] = ()
    """The first is the namespace's own."""
    priority_classes: tuple[str, ...] = ()
    stores: tuple[str, ...] = ()
    read_only_stores: tuple[str, ...] = ()
    defaults: SubmitSpec = field(default_factory=SubmitSpec)
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of the operators that the stack installs."""


@dataclass(frozen=True)
class _Text(Generated):
    publication: Publication

    def text(self) -> str:
        data = _adapter().dump_python(
            _with_pools(self.publication, compact),
            mode="json",
            by_alias=True,
            exclude_defaults=True,
            warnings=False,
        )
        return json.dumps(data, sort_keys=True)


@cache
def _adapter() -> TypeAdapter[Publication]:
    return TypeAdapter(Publication)


def publication_manifest(namespace: str, publication: Publication, origin: FieldPath) -> Manifest:
    body = kubernetes_object(
        "v1",
        "ConfigMap",
        PUBLICATION,
        namespace,
        labels={PUBLICATION_LABEL: "true"},
        # Members can write ConfigMaps, and an edit of theirs must not stop a deploy.
        annotations=FORCE_APPLY,
        data={KEY: _Text(publication)},
    )
    return Manifest(body, origin)


def parse_publication(text: str) -> Publication:
    """Raises ValueError."""
    return _with_pools(_adapter().validate_python(json.loads(text)), expanded)


def _with_pools(publication: Publication, change: Callable[[NodeShape], NodeShape]) -> Publication:
    pools = {name: change(pool) for name, pool in publication.platform.pools.items()}
    return replace(publication, platform=replace(publication.platform, pools=pools))


def is_publication(kind: str, name: str) -> bool:
    return (kind, name) == ("ConfigMap", PUBLICATION)


def shareable(platform: Platform, stores: Collection[str]) -> Platform:
    """Without chart values, alert receivers and any store but `stores`."""
    kuberay, view, logs = platform.kuberay, platform.metrics_view, platform.logs
    return replace(
        platform,
        kuberay=KubeRayOperatorSpec(namespace=kuberay.namespace, pod_labels=kuberay.pod_labels),
        metrics_view=view and _addresses_of(view),
        stores={name: _as_delivered(platform.stores[name]) for name in sorted(stores)},
        logs=logs if logs and logs.store in stores else None,
    )


def _addresses_of(view: MetricsView) -> MetricsView:
    kept = {
        "operator": {"install", "namespace"},
        "prometheus": {"address"},
        "grafana": {"enabled", "address", "url"},
    }
    return MetricsView(ClusterMonitoringSpec.model_validate(view.spec.model_dump(include=kept)))


def _as_delivered(store: StoreSpec) -> StoreSpec:
    """As a store that is there, with its keys in the team's Secret."""
    written = store.model_dump(by_alias=True, exclude_defaults=True, exclude=_ONLY_FOR_CREATION)
    written.get("s3", {}).pop("create", None)
    return StoreSpec.model_validate(with_delivered_keys(written))
