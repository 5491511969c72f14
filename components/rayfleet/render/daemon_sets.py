"""Stubs of the DaemonSets that charts and add-ons create, so that rules count their pods."""

from typing import Any

from rayfleet.conventions.labels import APP_NAME_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import present

_PLACEMENT_KEYS = ("affinity", "nodeSelector", "tolerations")


def daemon_set(
    name: str,
    namespace: str,
    requests: Any,
    placement: Data,
    image: str | None = None,
    origin: FieldPath = (),
) -> Manifest:
    """Only the affinity, nodeSelector and tolerations of `placement` are read."""
    labels = {APP_NAME_LABEL: name}
    container = present(name=name, image=image, resources=present(requests=requests))
    pod = present(containers=[container], **{key: placement.get(key) for key in _PLACEMENT_KEYS})
    body = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": dict(labels)}, "spec": pod},
        },
    }
    return Manifest(body, origin)
