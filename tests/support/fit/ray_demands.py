"""Seeded demands on one fixed Ray cluster, most of them one step from the check's limit."""

import json
import random
from dataclasses import dataclass

from rayfleet.conventions.labels import DEMANDS_ANNOTATION
from tests.support.fit import objects as make

GROUPS = {
    "small": {"pods": 2, "cpu": 4, "gpu": 1, "memory": 8, "resources": {}, "zone": "x"},
    "large": {"pods": 1, "cpu": 8, "gpu": 4, "memory": 16, "resources": {}, "zone": "y"},
    "disk": {"pods": 2, "cpu": 3, "gpu": 0, "memory": 4, "resources": {"ssd": 2}, "zone": "y"},
}
"""Memory is in GiB. The head offers no CPU, and 1 GiB."""

_MOST_ACTORS = 7
_STRATEGIES = ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"]


@dataclass(frozen=True)
class Case:
    seed: int
    demand: dict
    at_limit: bool = False

    def findings(self):
        groups = [
            make.workers(
                make.pod(group["cpu"], f"{group['memory']}Gi", group["gpu"] or None),
                group["pods"],
                name=name,
                resources={key: str(amount) for key, amount in group["resources"].items()},
                labels={"zone": group["zone"]},
            )
            for name, group in GROUPS.items()
        ]
        cluster = make.ray(*groups, head=make.pod(1, "1Gi"))
        cluster["metadata"]["annotations"] = {DEMANDS_ANNOTATION: json.dumps({"d": self.demand})}
        return make.fit_findings(cluster)

    def verdict(self):
        findings = self.findings()
        assert all(finding.rule != "fit/demand-invalid" for finding in findings), findings
        if any(finding.severity == "error" for finding in findings):
            return "never"
        return "doubt" if findings else "passes"


def case(seed):
    rng = random.Random(seed)
    kind = rng.choice(["task", "actor"] + ["group"] * 4)
    if kind == "task":
        return Case(seed, _request(rng, larger=True))
    while True:
        build = _actors(rng) if kind == "actor" else _placement_group(rng)
        sizes = [build(count) for count in range(1, _MOST_ACTORS + 1 if kind == "actor" else 25)]
        limit = next((n for n, d in enumerate(sizes) if Case(seed, d).verdict() == "never"), None)
        if limit:
            return Case(seed, sizes[limit - (rng.random() < 0.55)], at_limit=True)
        if rng.random() < 0.1:
            return Case(seed, sizes[0])


def _request(rng, larger=False):
    request = {"cpu": rng.choice([0.5, 1, 1, 1.5, 2, 3, 4, 5] + [8, 8.5] * larger)}
    if rng.random() < 0.55:
        request["gpu"] = rng.choice([0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 1, 1, 2] + [4, 5] * larger)
    if rng.random() < 0.25:
        request["memory"] = f"{rng.choice([1, 3, 5] + [16, 17] * larger)}Gi"
    if rng.random() < 0.15:
        request["resources"] = {rng.choice(["ssd"] * 5 + ["nvme"]): rng.choice([0.5, 1, 2])}
    if rng.random() < 0.15:
        request["labelSelector"] = {"zone": rng.choice(["x", "y", "!x", "in(x,y)", "z"])}
    if len(request) > 1 and "labelSelector" not in request and rng.random() < 0.3:
        del request["cpu"]
    return request


def _actors(rng):
    request = _request(rng)
    return lambda count: {"kind": "actor", "count": count, **request}


def _placement_group(rng):
    first, strategy = _request(rng), rng.choice(_STRATEGIES)
    others = [_request(rng) | {"count": rng.randint(1, 2)} for _ in range(rng.choice([0, 0, 1, 2]))]
    groups = rng.choice([1, 1, 1, 2])
    return lambda count: {
        "bundles": [first | {"count": count}, *others],
        "strategy": strategy,
        "count": groups,
    }
