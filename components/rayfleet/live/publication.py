"""Reads what the platform has published, and makes do where it has published nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace

from rayfleet.conventions.labels import QUEUE_ANNOTATION
from rayfleet.errors import InputError
from rayfleet.live.api import ApiServer, ForbiddenError
from rayfleet.live.observation import at
from rayfleet.render.bundle import Data
from rayfleet.render.publication import (
    KEY,
    PUBLICATION,
    PUBLICATION_LABEL,
    Publication,
    parse_publication,
    shareable,
)
from rayfleet.spec.ray.submit import SubmitSpec


@dataclass(frozen=True)
class Published:
    publication: Publication
    """Empty where nothing is published."""
    note: str = ""
    """For the user, unless it is the namespace's own: what stands in for that."""


def read_publication(api: ApiServer, namespace: str) -> Published:
    with suppress(ForbiddenError):
        if own := api.get("v1", "ConfigMap", namespace, PUBLICATION):
            return Published(_parsed(own))
    queues, others = _namespace_queues(api, namespace), []
    with suppress(ForbiddenError):
        others = api.items("v1", "ConfigMap", None, label_selector=PUBLICATION_LABEL)
    lacks = f"The platform publishes nothing that you can read in namespace {namespace}"
    if not others:
        note = f"{lacks}, so its pools, stores and defaults are not known."
        return Published(Publication(queues=queues), note)
    parsed = [(_parsed(one), one["metadata"]["namespace"]) for one in others]
    other, source = min(parsed, key=lambda pair: (pair[0].team is not None, pair[1]))
    defaults = SubmitSpec(version=other.defaults.version, python=other.defaults.python)
    platform = shareable(other.platform, ())
    publication = Publication(platform, queues=queues, defaults=defaults, versions=other.versions)
    if other.team is None:
        # Secrets do not cross namespaces.
        without_secrets = other.defaults.model_copy(update={"env": {}, "image_pull_secret": None})
        publication = replace(publication, defaults=without_secrets)
    return Published(publication, f"{lacks}. The pools are those published in {source}.")


def _namespace_queues(api: ApiServer, namespace: str) -> tuple[str, ...]:
    with suppress(ForbiddenError):
        if not (found := api.get("v1", "Namespace", None, namespace)):
            raise InputError(f"The cluster has no namespace '{namespace}'. Name yours with -n.")
        if queue := at(found, "metadata", "annotations", QUEUE_ANNOTATION):
            return (queue,)
    return ()


def _parsed(config_map: Data) -> Publication:
    try:
        return parse_publication(config_map["data"][KEY])
    except (KeyError, ValueError):
        raise InputError(
            f"This rayfleet cannot read the ConfigMap {config_map['metadata']['namespace']}/"
            f"{PUBLICATION}. Install the version that the platform uses. If someone has edited "
            "it, `pulumi up --refresh` on the platform restores it."
        ) from None
