"""The GPU that an engine will run on, as far as the input tells."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known_texts, mapping
from rayfleet.checks.model.node_matching import can_schedule
from rayfleet.checks.model.nodes import known_pools
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.spec.instance_types import instance_type, is_known_type
from rayfleet.spec.quantity import GI, MI

# Of the largest card that goes by each name.
_GIB = {
    "t4": 16,
    "v100": 32,
    "a10g": 22.5,
    "l4": 22.5,
    "a10": 24,
    "l40s": 48,
    "l40": 48,
    "a40": 48,
    "a100": 80,
    "h100": 94,
    "h200": 141,
    "b200": 192,
}
_WITHOUT_BFLOAT16 = ("t4", "v100")
_NAMES_A_GPU = re.compile(r"accelerator|gpu[.-](product|name|type)")


class Gpu(NamedTuple):
    model: str
    memory: float
    """In bytes."""

    @property
    def has_bfloat16(self) -> bool:
        return self.model.lower() not in _WITHOUT_BFLOAT16


def gpu_named(text: str) -> Gpu | None:
    """From a label's value or an accelerator type, such as `nvidia-l4` or `A100-40G`."""
    parts = re.split(r"[^a-z0-9]+", text.lower())
    model = next((part for part in parts if part in _GIB), None)
    stated = re.search(r"(?<![a-z0-9])(\d{1,3})gb?\b", text.lower())
    return Gpu(model.upper(), (int(stated[1]) if stated else _GIB[model]) * GI) if model else None


def largest(gpus: Iterable[Gpu | None]) -> Gpu | None:
    """None if there is none, or one of them is not known."""
    found = list(gpus)
    return None if None in found else max(filter(None, found), key=lambda g: g.memory, default=None)


def gpu_of(pod: Field, container: Field, scope: Scope) -> Gpu | None:
    """The largest that the container can be given."""
    resources = [str(name) for name in mapping(container["resources"]["limits"])]
    for name in resources:
        if profile := re.fullmatch(r"nvidia\.com/mig-(\d{1,2}g\.(\d{1,3})gb)", name):
            return Gpu(f"MIG {profile[1]}", int(profile[2]) * GI)
    pools = [
        pool
        for pool in known_pools(scope)
        if any(pool.allocatable.get(name) for name in resources if "gpu" in name)
        and can_schedule(pod, pool)
    ]
    on_pools = largest(_labelled(pool.labels, pool.instance_type) for pool in pools)
    return on_pools or _labelled(known_texts(pod["nodeSelector"]))


def _labelled(labels: Mapping[str, str], type_name: str | None = None) -> Gpu | None:
    type_name = type_name or labels.get(INSTANCE_TYPE_LABEL, "")
    if is_known_type(type_name) and (machine := instance_type(type_name)).accelerator_memory_mib:
        return Gpu(machine.accelerator_model or "", machine.accelerator_memory_mib * MI)
    named = (gpu_named(value) for key, value in labels.items() if _NAMES_A_GPU.search(key))
    return next(filter(None, named), None)
