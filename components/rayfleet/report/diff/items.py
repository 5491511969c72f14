"""One representation of all that a stack deploys: objects, charts, copies and AWS resources."""

import base64
import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Subject
from rayfleet.checks.subjects import object_subject
from rayfleet.conventions.labels import WORKLOAD_LABEL
from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import AwsResource, ChartRelease, Data, Manifest, StackBundle
from rayfleet.render.late import CONFIG_SECRETS, Concat, Json, Late, Ref
from rayfleet.render.objects import present, revision_of
from rayfleet.render.publication import is_publication

Key = tuple[str, str, str | None, str]


class ItemType(StrEnum):
    OBJECT = auto()
    PATCH = auto()
    """Some fields of an object that the stack does not own."""
    COPY = auto()
    """A copy that Karmada may put on a member cluster."""
    CHART = auto()
    AWS = auto()


@dataclass(frozen=True)
class Ciphertext:
    """A secret, known only by its ciphertext."""

    ciphertext: str = field(repr=False)


@dataclass(frozen=True, eq=False)
class DiffItem:
    cluster: str
    """The cluster that it is on, or belongs to."""
    type: ItemType
    subject: Subject
    origin: FieldPath = ()
    replace_on: tuple[str, ...] = ()
    protect: bool = False
    retain: bool = False
    ignored: tuple[str, ...] = ()
    """Fields whose edits are never sent."""

    @property
    def key(self) -> Key:
        return self.cluster, self.kind, self.subject.namespace, self.subject.name

    @property
    def kind(self) -> str:
        return self.subject.kind

    @property
    def body(self) -> Field:
        return self.subject.body

    @property
    def given_name(self) -> str:
        """The name from the stack file, without the hash suffix of a side-by-side Ray cluster."""
        labels = self.body["spec"]["headGroupSpec"]["template"]["metadata"]["labels"]
        return labels[WORKLOAD_LABEL].text() or self.subject.name

    def __str__(self) -> str:
        return str(replace(self.subject, name=self.given_name))


@dataclass(frozen=True)
class LateValues:
    """Replaces values that are known only at deploy time with comparable placeholders."""

    secrets: Mapping[str, str] = field(default_factory=dict)
    """Ciphertexts by name."""
    is_renewed: Callable[[Ref], bool] = lambda _: False
    """Whether the deploy gives this output another value."""

    def plain(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: v if type(v) is str else self.plain(v) for key, v in data.items()}
        if isinstance(data, (list, tuple)):
            return [self.plain(value) for value in data]
        return self._late(data) if isinstance(data, Late) else data

    def _late(self, value: Late) -> Any:
        if isinstance(value, Json):
            return self.plain(value.data)
        if isinstance(value, Concat):
            parts = self.plain(value.parts)
            return (
                "".join(parts) if all(isinstance(p, str) for p in parts) else Ciphertext(str(parts))
            )
        if not isinstance(value, Ref):
            return f"<generated {revision_of(repr(value))[:8]}>"
        if value.source == CONFIG_SECRETS:
            return Ciphertext(self.secrets.get(value.attribute, value.attribute))
        return f"<new {value.source}.{value.attribute}>" if self.is_renewed(value) else str(value)


def kubernetes_items(bundle: StackBundle, late: LateValues) -> Iterator[DiffItem]:
    for server in bundle.api_servers():
        # The publication only repeats other settings, and no pod reads it.
        for manifest in (m for m in server.manifests if not is_publication(m.kind, m.name)):
            item_type = ItemType.PATCH if manifest.patch_only else ItemType.OBJECT
            yield _object_item(server.name, item_type, manifest, late)
        yield from (_object_item(server.name, ItemType.COPY, m, late) for m in server.propagated)
        yield from (_chart_item(server.name, release, late) for release in server.charts)


def _object_item(
    cluster: str, item_type: ItemType, manifest: Manifest, late: LateValues
) -> DiffItem:
    subject = object_subject(late.plain(manifest.body), lambda _: None)
    return DiffItem(cluster, item_type, subject, manifest.origin, manifest.replace_on)


def _chart_item(cluster: str, release: ChartRelease, late: LateValues) -> DiffItem:
    source = release.source.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    body = present(
        chart=release.chart.name,
        version=source.pop("version", release.chart.version),
        source=source,
        deleteCrds=not release.keep_crds or None,
        values=late.plain(release.values),
    )
    subject = Subject(HELM_RELEASE, release.name, release.namespace, Field(body))
    return DiffItem(cluster, ItemType.CHART, subject, release.origin)


def aws_item(resource: AwsResource, region: str, late: LateValues) -> DiffItem:
    inputs: Data = late.plain(resource.inputs) | {"region": region}
    if isinstance(encoded := inputs.get("userData"), str):
        with contextlib.suppress(ValueError):
            inputs["userData"] = base64.b64decode(encoded, validate=True).decode()
    subject = Subject(resource.type, resource.name, None, Field(inputs))
    return DiffItem(
        resource.name.partition(".")[0],
        ItemType.AWS,
        subject,
        resource.origin,
        protect=resource.protect,
        retain=resource.retain,
        ignored=resource.ignore_changes,
    )
