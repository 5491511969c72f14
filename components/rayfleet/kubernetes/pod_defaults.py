"""Keeps a running workload on its edition of the pod defaults, until an edit restarts it anyway.

A component renders its workload once for each edition, and this resource picks one. It remembers
each rendering's `restart_key`. While those stay the same, so does the edition. Otherwise it asks
the cluster which rendering runs there, and picks the latest if none does.

It decides in `check`, whose result a preview shows as the outputs. So a preview, and a policy
pack, see the whole object.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi
import yaml
from pulumi import dynamic

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection, api_server_of, known_settings
from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.pod_defaults.editions import restart_key
from rayfleet.versions import LATEST_POD_DEFAULTS

RestartKeys = Mapping[str, Sequence[str]]
"""For each copy of a workload, its restart key in each edition. A placed one has several copies."""


class PodDefaultsProvider(dynamic.ResourceProvider):
    """State names this class by its import path: moving it breaks existing stacks."""

    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.CheckResult:
        is_new = "edition" not in _olds or _olds.get("isGuess")
        if not is_new and _keeps_running(json.loads(_olds["keys"]), json.loads(_news["keys"])):
            return dynamic.CheckResult(_news | {"edition": _olds["edition"]}, [])
        if not is_new and _needs_latest(json.loads(_olds["keys"]), json.loads(_news["keys"])):
            return dynamic.CheckResult(_news | {"edition": LATEST_POD_DEFAULTS}, [])
        try:
            decided = {"edition": _running_edition(_news, is_new=bool(is_new))}
        except RayfleetError:
            # A preview goes on without the cluster. The deploy does not rely on a guess.
            decided = {"isGuess": True} if is_new else {}
        return dynamic.CheckResult(_news | decided, [])

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("pod-defaults", _outputs(props))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_outputs(_news))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        """The engine saves the new keys even where this sees no change."""
        return dynamic.DiffResult(_olds.get("edition") != _news["edition"])


def _keeps_running(old: RestartKeys, new: RestartKeys) -> bool:
    """Whether any copy is unchanged, in the editions that both deploys know."""
    return any(
        all(was == now for was, now in zip(old[copy], new[copy], strict=False))
        for copy in old.keys() & new.keys()
    )


def _needs_latest(old: RestartKeys, new: RestartKeys) -> bool:
    """Whether the edit changes the pods in the latest edition alone, as code in a bucket does."""
    return any(
        old[copy][:-1] == new[copy][:-1] and old[copy][-1] != new[copy][-1]
        for copy in old.keys() & new.keys()
    )


def _running_edition(props: dict[str, Any], *, is_new: bool) -> int:
    keys: RestartKeys = json.loads(props["keys"])
    if (deployed := _deployed_object(props)) is None:
        return LATEST_POD_DEFAULTS
    key = restart_key(deployed)
    matching = [editions.index(key) for editions in keys.values() if key in editions]
    # Karmada's template shows only one member's copy, and a RayCronJob has no revision to compare.
    may_be_unchanged = is_new and (len(keys) > 1 or deployed["kind"] == "RayCronJob")
    return min(matching, default=0 if may_be_unchanged else LATEST_POD_DEFAULTS)


def _deployed_object(props: dict[str, Any]) -> Data | None:
    known = known_settings(props)
    api_version, kind, namespace, name = props["object"]
    if folder := known.get("renderDirectory"):
        stem = f"{api_version.replace('/', '_')}-{kind.lower()}-{namespace}-{name}"
        path = Path(folder, "1-manifest", f"{stem}.yaml")
        return yaml.safe_load(path.read_bytes()) if path.is_file() else None
    return api_server_of(known).get(api_version, kind, namespace, name)


def _outputs(props: dict[str, Any]) -> dict[str, Any]:
    if not props.get("isGuess"):
        return {"edition": props["edition"]}
    try:
        return {"edition": _running_edition(props, is_new=True)}
    except RayfleetError as error:
        sys.tracebacklimit = 0
        _, kind, namespace, name = props["object"]
        cause = str(error).rstrip(".")
        raise RayfleetError(
            f"Cannot tell whether {kind} {namespace}/{name} already runs: {cause}. "
            "Correct that and run `pulumi up` again, or set the workload's podDefaults."
        ) from None


class PodDefaults(dynamic.Resource, module="rayfleet", name="PodDefaults"):
    edition: pulumi.Output[float | None]

    def __init__(
        self,
        instance: str,
        workload: Manifest,
        keys: RestartKeys,
        connection: Connection,
        opts: pulumi.ResourceOptions,
    ) -> None:
        props = {
            "edition": LATEST_POD_DEFAULTS,
            "keys": json.dumps(keys, sort_keys=True),
            "object": [
                workload.body["apiVersion"],
                workload.kind,
                workload.namespace,
                workload.name,
            ],
            **connection.props(),
        }
        super().__init__(PodDefaultsProvider(), instance, props, opts)
