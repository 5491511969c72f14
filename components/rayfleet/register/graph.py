"""The loop that registers a graph."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import pulumi

import rayfleet
from rayfleet.graph.inventory import Inventory
from rayfleet.graph.node import Evaluation, Graph, Node, OutputOf
from rayfleet.graph.primitives import INVENTORY, SECRETS
from rayfleet.kubernetes.objects import Secrets
from rayfleet.register.primitives import PRIMITIVES


def register_graph(
    graph: Graph, secrets: Secrets | None = None, inventory: Inventory | None = None
) -> dict[str, Any]:
    """Returns the stack's outputs."""
    given = {SECRETS: secrets or {}, INVENTORY: inventory}

    def registered(node: Node, evaluation: Evaluation) -> Any:
        if node in given:
            return given[node]
        options = pulumi.ResourceOptions(
            providers=[evaluation.made(node.provider)] if node.provider else None,
            depends_on=list(_resources(evaluation.value(list(node.depends_on)))),
        )
        constructor = PRIMITIVES.get(node.type) or getattr(rayfleet, node.type)
        return constructor(node.name, **evaluation.value(node.args), opts=options)

    evaluation = Evaluation(registered, _output)
    for node in graph.nodes:
        evaluation.made(node)
    outputs: dict[str, Any] = evaluation.value(graph.outputs)
    return outputs


def _output(component: Any, output: OutputOf) -> Any:
    def step(value: Any, name: str) -> Any:
        return value[name] if isinstance(value, Mapping) else getattr(value, name)

    return reduce(step, output.path, component)


def _resources(dependencies: list[Any]) -> Iterator[pulumi.Resource]:
    """An output, such as a handle's `ready`, may be a list of resources."""
    for dependency in dependencies:
        yield from dependency if isinstance(dependency, list) else [dependency]
