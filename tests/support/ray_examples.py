"""The examples under examples/ray: their stack files, and the results that they print."""

import json
import math
from collections import Counter

import yaml

from rayfleet.spec.quantity import parse_quantity
from tests.support.stacks import ROOT

EXAMPLES = ROOT / "examples" / "ray"

DESCRIBE_CLUSTER = """
import json, ray
ray.init()
print(json.dumps({"total": ray.cluster_resources(), "nodes": ray.nodes()}))
"""


def stack_file(example):
    return EXAMPLES / example / f"Pulumi.{example}.yaml"


def sections_in(path):
    """All but its clusters, so that it can be deployed on other nodes."""
    config = yaml.safe_load(path.read_text())["config"]
    del config["rayfleet:clusters"]
    return {key.removeprefix("rayfleet:"): section for key, section in config.items()}


def workload_in(path):
    """Its name, and its keys as the file gives them."""
    (workloads,) = sections_in(path)["ray"].values()
    ((name, workload),) = workloads.items()
    return name, workload


def result_in(log):
    """Each example prints its result as one line of JSON."""
    lines = [line for line in log.splitlines() if line.startswith('{"')]
    assert lines, log[-4000:]
    return json.loads(lines[-1])


def resources_in(description):
    """What `DESCRIBE_CLUSTER` found, without what Ray adds by itself."""
    return {
        name: amount
        for name, amount in description["total"].items()
        if name != "object_store_memory" and not name.startswith("node:")
    }


def declared_resources(path):
    """Added up from the file's text, with none of rayfleet's rendering."""
    _, workload = workload_in(path)
    total = Counter()
    head = workload["head"]
    for group in (
        head | ({} if head.get("takesWork") else {"cpu": 0}),
        *workload["workers"].values(),
    ):
        amounts = {
            "CPU": math.ceil(parse_quantity(str(group["cpu"]))),
            "GPU": group.get("gpu", 0),
            "memory": int(parse_quantity(group["memory"])),
            **group.get("resources", {}),
        }
        count = group.get("replicas", group.get("min", 1))
        total += Counter({name: count * amount for name, amount in amounts.items()})
    return dict(total)
