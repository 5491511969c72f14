"""Models of GPUs, and the one that a pod will run on, as far as the input tells."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import items, known, known_texts, mapping
from rayfleet.checks.model.node_matching import REQUIRED, can_schedule
from rayfleet.checks.model.nodes import Pool, known_pools
from rayfleet.checks.scope import Scope
from rayfleet.conventions.labels import INSTANCE_TYPE_LABEL
from rayfleet.spec.instance_types import all_types, instance_type, is_known_type
from rayfleet.spec.quantity import GI, MI

VOLTA, TURING, AMPERE, BLACKWELL = 7.0, 7.5, 8.0, 10.0

# By compute capability: the GiB of the largest card that goes by each name.
_CARDS: dict[float, Mapping[str, float]] = {
    3.7: {"k80": 12},
    6.0: {"p100": 16},
    6.1: {"p4": 8, "p40": 24, "1080": 11},
    VOLTA: {"v100": 32, "v100s": 32},
    TURING: {"t4": 16, "t4g": 16, "2080": 11},
    AMPERE: {"a30": 24, "a100": 80, "a800": 80},
    8.6: {"a10g": 22.5, "a10": 24, "a40": 48, "a4000": 16, "a5000": 24, "a6000": 48}
    | {"3060": 12, "3080": 12, "3090": 24},
    8.9: {"l4": 22.5, "l20": 48, "l40s": 48, "l40": 48}
    | {"4060": 16, "4070": 16, "4080": 16, "4090": 24},
    9.0: {"h100": 94, "h800": 94, "h20": 141, "h200": 141},
    BLACKWELL: {"b200": 192, "gb200": 192},
    12.0: {"5080": 16, "5090": 32},
}
_BY_NAME = {name: (gib, level) for level, cards in _CARDS.items() for name, gib in cards.items()}
_GKE_NAMES = {"nvidia-tesla-a100": "A100-40GB", "nvidia-tesla-v100": "V100-16GB"}
_NAMES_A_GPU = re.compile(r"accelerator|gpu([.-](product|name|type|model)|$)")
_SLICE_MEMORY = ("volcano.sh/vgpu-memory", "nvidia.com/gpumem")


class Gpu(NamedTuple):
    model: str
    memory: float
    """In bytes."""

    capability: float | None = None
    is_certain: bool = True
    smallest: "Gpu | None" = None
    """Where it is only the largest of several."""

    buys_smallest: bool = False
    """Karpenter launches the smallest for this pod whenever EC2 has one."""


def gpu_named(text: str) -> Gpu | None:
    """From a label's value or an accelerator type, such as `nvidia-l4` or `A100-40G`."""
    text = _GKE_NAMES.get(text, text).lower()
    model = next((part for part in re.split(r"[^a-z0-9]+", text) if part in _BY_NAME), None)
    if model is None:
        return None
    stated, (gib, capability) = re.search(r"(?<![a-z0-9])(\d{1,3})gb?\b", text), _BY_NAME[model]
    return Gpu(model.upper(), (int(stated[1]) if stated else gib) * GI, capability)


def largest(gpus: Iterable[Gpu | None]) -> Gpu | None:
    """None if there is none, or one is not known. It has a capability if all have the same."""
    found = list(gpus)
    if not found or None in found:
        return None
    best = max(filter(None, found), key=lambda gpu: gpu.memory)
    is_alike = all(gpu and gpu.capability == best.capability for gpu in found)
    least = min((gpu.smallest or gpu for gpu in found if gpu), key=lambda gpu: gpu.memory)
    return best._replace(
        capability=best.capability if is_alike else None,
        smallest=least if least.memory < best.memory else None,
        buys_smallest=best.buys_smallest and len(found) == 1,
    )


def gpu_of(pod: Field, container: Field, scope: Scope) -> Gpu | None:
    """The largest that the container can be given."""
    limits = container["resources"]["limits"]
    resources = [str(name) for name in mapping(limits)]
    for name in resources:
        if profile := re.fullmatch(r"nvidia\.com/mig-(\d{1,2}g\.(\d{1,3})gb)", name):
            return Gpu(f"MIG {profile[1]}", int(profile[2]) * GI)
        # The device plugin may count this in larger units than MiB.
        if name in _SLICE_MEMORY and 1000 <= (amount := limits[name].quantity() or 0) < MI:
            return Gpu("vGPU", float(amount * MI), is_certain=False)
    pools = [
        pool
        for pool in known_pools(scope)
        if any(pool.allocatable.get(name) for name in resources if "gpu" in name)
        and can_schedule(pod, pool)
    ]
    gpu = largest(map(gpu_in, pools))
    if gpu and gpu.smallest and (first := _bought_first(pools, container)):
        return gpu._replace(buys_smallest=gpu_in(first) == gpu.smallest)
    return gpu or selected_gpu(pod)


def _bought_first(pools: list[Pool], container: Field) -> Pool | None:
    """The cheapest type that holds the container, where all are of one NodePool."""
    if len({pool.node_pool for pool in pools}) > 1 or not pools[0].node_pool:
        return None
    resources = container["resources"]
    needs = {
        name: at.quantity() or 0
        for key in ("limits", "requests")
        for name, at in resources[key].entries()
    }
    priced = [
        (price, pool)
        for pool in pools
        if all(pool.allocatable.get(name, 0) >= need for name, need in needs.items())
        and is_known_type(pool.instance_type or "")
        and (price := instance_type(pool.instance_type or "").usd_per_hour)
    ]
    return min(priced, key=lambda pair: pair[0])[1] if priced else None


@lru_cache(maxsize=4096)
def gpu_in(pool: Pool) -> Gpu | None:
    return _labelled(pool.labels, pool.instance_type)


def selected_gpu(pod: Field) -> Gpu | None:
    return next(filter(None, _selected(pod)), None)


def _selected(pod: Field) -> Iterator[Gpu | None]:
    yield _labelled(known_texts(pod["nodeSelector"]))
    terms = items(pod["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
    for each in items(terms[0]["matchExpressions"]) if len(terms) == 1 else ():
        if each["operator"].raw == "In":
            yield largest(_labelled({known(each["key"]): known(v)}) for v in items(each["values"]))


def _labelled(labels: Mapping[str, str], type_name: str | None = None) -> Gpu | None:
    type_name = type_name or labels.get(INSTANCE_TYPE_LABEL, "")
    for key in (key for key in labels if key.endswith("/instance-family") and not type_name):
        sizes = (one.name for one in all_types() if one.name.startswith(f"{labels[key]}."))
        return largest(_labelled({}, size) for size in sizes)
    if is_known_type(type_name) and (machine := instance_type(type_name)).accelerator_memory_mib:
        named = gpu_named(model := machine.accelerator_model or "")
        return Gpu(model, machine.accelerator_memory_mib * MI, named.capability if named else None)
    names = (gpu_named(value) for key, value in labels.items() if _NAMES_A_GPU.search(key))
    named, mib = next(filter(None, names), None), labels.get("nvidia.com/gpu.memory", "")
    if mib.isascii() and mib.isdigit() and 3 < len(mib) < 7:
        return (named or Gpu("GPU", 0))._replace(memory=int(mib) * MI)
    return named
