"""The graph's data types, and the evaluation that rendering and registering share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import ClusterBundle, RenderedComponent

Renderer = Callable[..., RenderedComponent]
"""Takes a component's name and arguments, as its constructor does, and `origin`."""


@dataclass(frozen=True, eq=False)
class Node:
    """One call of a constructor. In another node's arguments, it stands for what the call made."""

    type: str
    """A public component's class name, or one of `graph.primitives`."""
    name: str
    args: Mapping[str, Any] = field(default_factory=dict)
    """By the constructor's parameter names. Maps and lists may hold nodes and their outputs."""
    render: Renderer | None = None
    """None for a node that holds nothing for the checks to judge."""
    provider: "Node | None" = None
    depends_on: Sequence["Dependency"] = ()
    origin: FieldPath = ()
    """The part of the stack file that errors point at."""

    def output(self, *path: str) -> "OutputOf":
        return OutputOf(self, path)


@dataclass(frozen=True)
class OutputOf:
    """An attribute of a node's component, or an entry of one."""

    node: Node
    path: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """An argument that is built from outputs, such as a dataclass that holds two handles."""

    function: Callable[..., Any]
    args: Mapping[str, Any]


Dependency = Node | OutputOf


@dataclass(frozen=True)
class Graph:
    nodes: Sequence[Node]
    """In the order in which their objects are printed. A node that another refers to, such as a
    provider, need not be listed."""
    outputs: Mapping[str, Any] | OutputOf = field(default_factory=dict)
    """The stack's outputs."""
    clusters: Sequence[ClusterBundle] = ()
    """Each cluster's pools and Kubernetes version, with no objects yet."""


class Evaluation:
    """Makes each node once, after those that it refers to."""

    def __init__(
        self,
        make: Callable[[Node, "Evaluation"], Any],
        read: Callable[[Any, OutputOf], Any],
    ) -> None:
        self._make, self._read = make, read
        self._made: dict[Node, Any] = {}

    def made(self, node: Node) -> Any:
        if node not in self._made:
            self._made[node] = self._make(node, self)
        return self._made[node]

    def value(self, data: Any) -> Any:
        """`data`, with values in place of its nodes, outputs and calls."""
        match data:
            case Node():
                return self._read(self.made(data), data.output())
            case OutputOf():
                return self._read(self.made(data.node), data)
            case Call():
                return data.function(**self.value(data.args))
            case dict():
                return {key: self.value(item) for key, item in data.items()}
            case list():
                return [self.value(item) for item in data]
        return data


def present(*nodes: Node | None) -> list[Node]:
    return [node for node in nodes if node]


def nested(entries: Iterable[tuple[tuple[str, ...], Any]]) -> dict[str, Any]:
    """Maps within maps, from each value's path."""
    tree: dict[str, Any] = {}
    for (*parents, key), value in entries:
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = value
    return tree
