"""Turns the objects of manifest files into subjects for the rules."""

from collections.abc import Iterable, Iterator

from rayfleet.checks.gitops import ARGO, FLUX, K3S, releases_made_by
from rayfleet.checks.scope import Subject
from rayfleet.checks.subjects import object_subject
from rayfleet.conventions.operators import SCHEDULER_CONFIG_KEY
from rayfleet.load.documents import Document
from rayfleet.load.manifests import ManifestFile, objects_in


def subjects_in(documents: Iterable[Document], partial: bool = False) -> Iterator[Subject]:
    for found in objects_in(documents):
        yield object_subject(found.data, found.locate, partial=partial)


def subjects_of(files: Iterable[ManifestFile]) -> list[Subject]:
    subjects: list[Subject] = []
    for file in files:
        subjects += (
            object_subject(
                one.data, one.locate, is_template=file.may_hold_placeholders, partial=file.is_patch
            )
            for one in file.objects
        )
        if file.scheduler_config:
            subjects.append(_scheduler_config_map(file.scheduler_config))
    owners = (one for one in subjects if one.kind in (FLUX, ARGO, K3S) and not one.partial)
    return subjects + [release for owner in owners for release in releases_made_by(owner)]


def _scheduler_config_map(config: Document) -> Subject:
    """The rules read Volcano's scheduler configuration from its ConfigMap."""
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "volcano-scheduler-configmap", "namespace": "volcano-system"},
        "data": {SCHEDULER_CONFIG_KEY: config.data},
    }
    return object_subject(body, config.locate)
