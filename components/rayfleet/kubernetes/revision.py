"""Keeps a preview from trying an edit against the cluster as it is before the deploy.

The provider previews an object with a server-side dry run. That fails for a job whose queue the
same deploy creates, for a queue whose parent it grows, and for the replacement of an object that
cannot be edited. The provider skips the dry run while any input is unknown, so such an object
takes its revision annotation from this resource: unknown in just those previews that change it.

The resource also keeps a finished job as it is, when only its surroundings have changed.
"""

import json
from contextlib import suppress
from dataclasses import astuple
from typing import Any

import pulumi
from pulumi import dynamic

from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL
from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection, api_server_of, known_settings
from rayfleet.live.diagnosis import has_ended
from rayfleet.live.observation import Target, at
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.objects import REVISION_ANNOTATION


class RevisionProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.CheckResult:
        """Adds what only the cluster can tell. The engine saves the result even with no change."""
        if "kept" in _news:
            _news |= {"kept": _finished_run(_olds, _news)}
        elif "object" in _news and _olds.get("wanted") == _news["wanted"]:
            _news |= {"applied": _applied_revision(_olds, _news)}
        return dynamic.CheckResult(_news, [])

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("revision", _outputs(props))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_outputs(_news))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        stored = {"value": _olds.get("value"), "kept": _olds.get("kept", "")}
        object_is_behind = _news.get("applied") not in (None, _news["wanted"])
        return dynamic.DiffResult(stored != _outputs(_news) or object_is_behind)


def _outputs(props: dict[str, Any]) -> dict[str, Any]:
    return {"value": props["wanted"], "kept": props.get("kept", "")}


def _applied_revision(olds: dict[str, Any], news: dict[str, Any]) -> str | None:
    """The live object's, or None if it cannot be read. An `up` that was cut short may have updated
    this resource and not the object, whose next preview must then skip the dry run as well."""
    if olds.get("applied") == news["wanted"]:
        return str(news["wanted"])
    with suppress(RayfleetError):
        return _revision_of(_live_object(news)) or ""
    return None


def _finished_run(olds: dict[str, Any], news: dict[str, Any]) -> str:
    """The live job's revision and spec as JSON, if it has ended and its author has not edited it.

    A new node pool or log store changes a job's pods, but is no request to run it again.
    """
    kept: str = olds.get("kept", "")
    if olds.get("written") != news["written"] or (olds["wanted"] == news["wanted"] and not kept):
        return ""
    try:
        job = _live_object(news)
    except RayfleetError:
        return kept
    # Any other revision means that an edit is still on its way.
    expected = json.loads(kept)["revision"] if kept else olds["wanted"]
    if not job or not has_ended(job) or _revision_of(job) != expected or expected == news["wanted"]:
        return ""
    queue = at(job, "metadata", "labels", KUEUE_QUEUE_LABEL)
    return kept or json.dumps({"revision": expected, "spec": job["spec"], "queue": queue})


def _live_object(props: dict[str, Any]) -> Data | None:
    settings = known_settings(props)
    if settings.get("renderDirectory"):
        raise RayfleetError("there is no cluster")
    return api_server_of(settings).get(*props["object"])


def _revision_of(live: Data | None) -> Any:
    return at(live, "metadata", "annotations", REVISION_ANNOTATION)


class Revision(dynamic.Resource, module="rayfleet", name="Revision"):
    value: pulumi.Output[str]
    kept: pulumi.Output[str]

    def __init__(
        self,
        name: str,
        value: pulumi.Input[str],
        manifest: Manifest,
        connection: Connection,
        parent: pulumi.Resource | None,
    ) -> None:
        # A preview echoes inputs as outputs, so the output that must be unknown has another name.
        props: dict[str, Any] = {"wanted": value, "value": None}
        if manifest.written or not manifest.replace_on:
            props["object"] = [part or "" for part in astuple(Target.of(manifest.body))]
            props |= connection.props()
        if manifest.written:
            props |= {"written": manifest.written, "kept": ""}
        self._is_job = bool(manifest.written)
        super().__init__(RevisionProvider(), name, props, pulumi.ResourceOptions(parent=parent))

    def unless_kept(self, part: str, rendered: Any) -> Any:
        """`rendered`, or the `revision`, `spec` or Kueue `queue` of the finished job that stays."""
        if not self._is_job:
            return rendered
        # State from before this output existed lacks it, which a preview shows as unknown.
        return self.kept.apply(
            lambda kept: json.loads(kept).get(part) if kept and isinstance(kept, str) else rendered,
            run_with_unknowns=True,
        )
