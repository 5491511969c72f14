"""The sections of `rayfleet sandbox status` on what Karpenter bought and what Kueue holds back."""

from collections.abc import Sequence

from rayfleet.conventions.labels import (
    INSTANCE_TYPE_LABEL,
    KARPENTER_CAPACITY_LABEL,
    NODE_POOL_LABEL,
)
from rayfleet.render.bundle import Data
from rayfleet.sandbox.karpenter import PRICE_ANNOTATION
from rayfleet.sandbox.status_tables import condition, gpus_in, table


def describe_purchases(pools: Sequence[Data], claims: Sequence[Data]) -> str:
    header = ("BOUGHT", "STATE", "TYPE", "CAPACITY", "GPUS", "USD AN HOUR")
    rows = [table(header, list(map(_claim_row, claims)))] if claims else []
    return "\n".join([*rows, *(_total(pool, claims) for pool in pools)])


def _total(pool: Data, claims: Sequence[Data]) -> str:
    name = pool["metadata"]["name"]
    own = [claim for claim in claims if claim["metadata"]["labels"][NODE_POOL_LABEL] == name]
    nodes = f"{len(own)} node{'s' * (len(own) != 1)}"
    bought, ceiling = sum(map(_gpus, own)), gpus_in(pool["spec"].get("limits", {}))
    gpus = f" with {bought} GPUs" if bought or ceiling else ""
    room = f", of the {ceiling} that it allows" if ceiling else ""
    return f"Karpenter holds {nodes}{gpus} in pool {name}{room}."


def _claim_row(claim: Data) -> tuple[str, ...]:
    metadata = claim["metadata"]
    price = metadata.get("annotations", {}).get(PRICE_ANNOTATION)
    state = "Ready" if condition(claim, "Ready").get("status") == "True" else "Booting"
    return (
        metadata["name"],
        "Leaving" if "deletionTimestamp" in metadata else state,
        metadata["labels"].get(INSTANCE_TYPE_LABEL, "-"),
        metadata["labels"].get(KARPENTER_CAPACITY_LABEL, "-"),
        str(_gpus(claim) or "-"),
        f"{float(price):.2f}" if price else "-",
    )


def _gpus(claim: Data) -> int:
    return gpus_in(claim.get("status", {}).get("capacity", {}))


def describe_held(workloads: Sequence[Data]) -> str:
    held = (one for one in workloads if not _is(one, "QuotaReserved") and not _is(one, "Finished"))
    return "\n".join(sorted(map(_why_held, held)))


def _is(workload: Data, kind: str) -> bool:
    return condition(workload, kind).get("status") == "True"


def _why_held(workload: Data) -> str:
    metadata = workload["metadata"]
    owner = next(iter(metadata.get("ownerReferences", ())), {"kind": "Workload", **metadata})
    reason = condition(workload, "QuotaReserved").get("message", "not yet considered")
    return (
        f"{owner['kind']} {metadata['namespace']}/{owner['name']} waits in queue "
        f"{workload['spec'].get('queueName', '-')}: {reason}"
    )
