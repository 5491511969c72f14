"""Takes over an object that exists, with Pulumi's import, and writes nothing to it.

An import reads no spec of a custom resource, and older engines refuse an import whose
inputs differ from what was read. So the object is imported with every change ignored, and this
module does the comparison. It stays that way until its entry is first edited. From then on it is
applied as any other, without the `import` option, which would forbid a replacement.

Those options must be plain values. So the program waits for the `Adoption` resource, which keeps
in state how far each object has come.
"""

import json
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

import pulumi
from pulumi import dynamic
from pulumi.runtime.sync_await import _sync_await

from rayfleet.errors import RayfleetError
from rayfleet.fieldpath import format_path
from rayfleet.kubernetes.connection import api_server_of, connection_of, known_settings
from rayfleet.live.observation import Target, at
from rayfleet.render.adopted.meaning import differences
from rayfleet.render.adopted.ownership import ADOPTED_ANNOTATION
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.immutable import REPLACED, value_at
from rayfleet.render.objects import FORCE_APPLY, revision_of
from rayfleet.render.patch import merged
from rayfleet.wording import listed

EVERYTHING = "*"
"""In `ignore_changes`. State then holds only the name of a custom resource among its inputs."""


@dataclass(frozen=True)
class _Record:
    """State holds the fields by name: each needs a default, and none is renamed."""

    revision: str = ""
    fixed: dict[str, str] = field(default_factory=dict)
    """A hash of each field whose edit makes the object anew."""
    untouched: bool = False
    """The stack has imported it, and not written to it."""
    replaces: bool = False
    """The last edit changed a fixed field."""
    drift: list[str] = field(default_factory=list)
    is_gone: bool = False
    refusal: str = ""


class AdoptionProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.CheckResult:
        body = json.loads(_news["body"])
        fixed = {path: revision_of(value_at(body, path)) for path in _news["fixed"]}
        was, now = _decoded(_olds.get("record")), _Record(revision_of(body), fixed)
        if was is None or was.refusal:
            now = _first(now, body, _news)
        elif was.revision != now.revision:
            replaces = was.fixed != now.fixed or (was.replaces and _is_behind(was, body, _news))
            now = replace(now, replaces=replaces)
        else:
            now = _with_drift(was, body, _news) if was.untouched else was
        kept = {"__provider": _news["__provider"], "record": json.dumps(asdict(now))}
        return dynamic.CheckResult(kept, [])

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("adoption", _outputs(props))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_outputs(_news))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(_decoded(_olds.get("record")) != _decoded(_news["record"]))


def _outputs(props: dict[str, Any]) -> dict[str, Any]:
    return {"record": props["record"], "revision": json.loads(props["record"])["revision"]}


def _decoded(text: Any) -> _Record | None:
    """A later release may have written fields that this one does not know."""
    if not isinstance(text, str):
        return None
    return _Record(**{k: v for k, v in json.loads(text).items() if k in vars(_Record())})


def _first(now: _Record, body: Data, props: dict[str, Any]) -> _Record:
    try:
        settings = known_settings(props)
    except RayfleetError:
        return now  # A preview, of a cluster that this deploy creates.
    try:
        live = _live_object(body, settings)
    except RayfleetError as error:
        return replace(now, refusal=f"It cannot be read: {str(error).rstrip('.')}.")
    if live is None:
        return now
    if paths := _differing(body, live):
        refusal = (
            f"It differs from the stack file in {listed(paths)}, and adopting changes nothing. "
            "Import it again from `kubectl get -o yaml`, deploy, and edit it afterwards."
        )
        return replace(now, refusal=refusal)
    return replace(now, untouched=True)


def _with_drift(was: _Record, body: Data, props: dict[str, Any]) -> _Record:
    """A refresh cannot show it while every change is ignored."""
    try:
        live = _live_object(body, known_settings(props))
    except RayfleetError:
        return was
    return replace(was, is_gone=live is None, drift=_differing(body, live) if live else [])


def _is_behind(was: _Record, body: Data, props: dict[str, Any]) -> bool:
    """Whether a deploy ended between this resource and the object."""
    with suppress(RayfleetError):
        live = _live_object(body, known_settings(props))
        return bool(at(live, "metadata", "annotations", ADOPTED_ANNOTATION) != was.revision)
    return False


def _live_object(body: Data, settings: dict[str, str | None]) -> Data | None:
    if settings.get("renderDirectory"):
        return None
    return api_server_of(settings).get(*astuple(Target.of(body)))


def _differing(body: Data, live: Data) -> list[str]:
    return [format_path(path) for path in differences(body, live)]


class Adoption(dynamic.Resource, module="rayfleet", name="Adoption"):
    record: pulumi.Output[str]
    revision: pulumi.Output[str]
    """Unknown in the previews that change it, which skips the dry run as `Revision` does."""

    def __init__(self, name: str, manifest: Manifest, opts: pulumi.ResourceOptions) -> None:
        props = {
            "body": json.dumps(manifest.body, default=str),
            "fixed": sorted({*manifest.replace_on, *_filled_in(manifest)}),
            "record": None,
            "revision": None,
            **connection_of(opts.provider or opts.parent).props(),
        }
        # Directly before the import, so that a failed deploy does not leave one without the other.
        own = pulumi.ResourceOptions(parent=opts.parent, depends_on=opts.depends_on)
        super().__init__(AdoptionProvider(), name, props, own)


def adopted(
    name: str, manifest: Manifest, opts: pulumi.ResourceOptions
) -> tuple[Manifest, pulumi.ResourceOptions]:
    """What to register in place of an adopted `manifest` and its options."""
    annotations: Data = {**manifest.for_pulumi, **FORCE_APPLY}
    if manifest.patch_only:
        return _annotated(manifest, annotations), opts
    adoption = Adoption(f"{name}.{manifest.identity}", manifest, opts)
    record = _decoded(_sync_await(adoption.record.future())) or _Record(untouched=True)
    if record.refusal:
        raise pulumi.RunError(f"{manifest.identity} cannot be adopted. {record.refusal}")
    if record.untouched:
        _report_drift(manifest, record)
        identity = "/".join(filter(None, (manifest.namespace, manifest.name)))
        own = pulumi.ResourceOptions(
            import_=None if record.is_gone else identity, ignore_changes=[EVERYTHING]
        )
        return replace(manifest, replace_on=()), opts.merge(own)
    # State may lack the old values of the fixed fields. This annotation changes with every edit.
    marked = _annotated(manifest, annotations | {ADOPTED_ANNOTATION: adoption.revision})
    own = pulumi.ResourceOptions(ignore_changes=[] if record.replaces else _filled_in(manifest))
    return replace(marked, replace_on=("metadata.annotations",) * record.replaces), opts.merge(own)


def _filled_in(manifest: Manifest) -> list[str]:
    """The fixed fields that the server or a webhook adds to, and that an update must leave be."""
    group = manifest.body["apiVersion"].rpartition("/")[0]
    by_provider = REPLACED.get("/".join(filter(None, (group, manifest.kind))), ())
    return [*by_provider, *(path for path in manifest.replace_on if path == "spec")]


def _annotated(manifest: Manifest, annotations: Data) -> Manifest:
    metadata = merged(manifest.body["metadata"], {"annotations": {}})
    metadata["annotations"] = annotations | metadata["annotations"]
    return replace(manifest, body=manifest.body | {"metadata": metadata})


def _report_drift(manifest: Manifest, record: _Record) -> None:
    if record.is_gone:
        fix = "Remove its entry, or create it again with `pulumi up --refresh`."
        pulumi.log.warn(f"{manifest.identity} is no longer on the cluster. {fix}")
    elif record.drift:
        pulumi.log.warn(
            f"{manifest.identity} was changed on the cluster, in {listed(record.drift)}. The "
            "first edit of its entry applies the whole entry, so copy what should stay."
        )
