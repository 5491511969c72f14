"""Merges a workload's renderings, one for each edition of the pod defaults, into one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pulumi

from rayfleet.errors import RayfleetError
from rayfleet.kubernetes.connection import Connection
from rayfleet.kubernetes.pod_defaults import PodDefaults, RestartKeys
from rayfleet.render.bundle import Manifest, WorkloadObjects
from rayfleet.render.karmada.workloads import Placed
from rayfleet.render.platform import Platform
from rayfleet.render.pod_defaults.editions import restart_key
from rayfleet.spec.workload import WorkloadSpec
from rayfleet.versions import LATEST_POD_DEFAULTS


def platform_editions(spec: WorkloadSpec, platform: Platform) -> list[Platform]:
    """`platform` with each edition that the workload may run with, oldest first."""
    if spec.pod_defaults is not None:
        return [platform]
    return [replace(platform, pod_defaults=edition) for edition in range(LATEST_POD_DEFAULTS + 1)]


def in_kept_edition(
    instance: str,
    editions: Sequence[WorkloadObjects],
    connection: Connection,
    opts: pulumi.ResourceOptions,
) -> WorkloadObjects:
    """Where the editions differ, the result has an Output."""
    if len(editions) == 1:
        return editions[0]
    workloads = [edition.workload for edition in editions]
    keys = {"": [restart_key(workload.body) for workload in workloads]}
    index = _kept_index(instance, workloads[-1], keys, connection, opts)
    return replace(editions[-1], workload=_chosen(index, workloads))


def placed_in_kept_edition(
    instance: str, editions: Sequence[Placed], connection: Connection, opts: pulumi.ResourceOptions
) -> Placed:
    latest = editions[-1]
    if len(editions) == 1:
        return latest
    if any(len(edition.policies) != len(latest.policies) for edition in editions):
        raise RayfleetError(
            f"An override of {instance} repeats one of rayfleet's pod defaults. Remove it, or set "
            f"podDefaults: {LATEST_POD_DEFAULTS} on the workload."
        )
    keys = {m: [edition.restart_keys[m] for edition in editions] for m in latest.restart_keys}
    index = _kept_index(instance, latest.template, keys, connection, opts)
    policies = zip(*(edition.policies for edition in editions), strict=True)
    return replace(
        latest,
        policies=[_chosen(index, versions) for versions in policies],
        template=_chosen(index, [edition.template for edition in editions]),
    )


def _kept_index(
    instance: str,
    workload: Manifest,
    keys: RestartKeys,
    connection: Connection,
    opts: pulumi.ResourceOptions,
) -> pulumi.Output[int]:
    edition = PodDefaults(instance, workload, keys, connection, opts).edition
    # A user's mocks may answer nothing, and a later release may have written a later edition.
    return pulumi.Output.unsecret(edition).apply(
        lambda kept: -1 if kept is None else min(int(kept), LATEST_POD_DEFAULTS)
    )


def _chosen(index: pulumi.Output[int], versions: Sequence[Manifest]) -> Manifest:
    def merged(values: Sequence[Mapping[str, Any]], key: str = "") -> Any:
        if all(value == values[-1] for value in values):
            return values[-1]
        if key in ("", "metadata", "annotations"):
            return {name: merged([each[name] for each in values], name) for name in values[-1]}
        return index.apply(lambda known: values[known])

    return replace(versions[-1], body=merged([manifest.body for manifest in versions]))
