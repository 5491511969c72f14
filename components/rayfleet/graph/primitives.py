"""The nodes that are no public component. `register.primitives` has their constructors."""

from collections.abc import Sequence
from functools import cache

from rayfleet.fieldpath import FieldPath
from rayfleet.graph.facts import Facts
from rayfleet.graph.node import Dependency, Node, OutputOf, Renderer
from rayfleet.render.bundle import Manifest
from rayfleet.render.components import cluster as render

AWS_PROVIDER = "AwsProvider"
KUBERNETES_PROVIDER = "KubernetesProvider"
STACK_REFERENCE = "StackReference"
STACK_KUBECONFIG = "StackKubeconfig"
OBJECT = "Object"
STORE_CLAIM = "StoreClaim"
DEPLOYED = "Deployed"
ACCESS_OUTPUT = "AccessOutput"
EXTERNAL = "External"

SECRETS = Node("Secrets", "secrets")
"""The values of `rayfleet:secrets`."""
INVENTORY = Node("Inventory", "inventory")
"""The stack's `Inventory`, which is taken from the rendered graph."""


@cache
def aws_provider(region: str) -> Node:
    return Node(AWS_PROVIDER, region)


@cache
def stack_reference(stack: str) -> Node:
    return Node(STACK_REFERENCE, stack)


def kubernetes_provider(
    name: str,
    identifier: str | OutputOf,
    kubeconfig: str | Dependency | None,
    context: str | None = None,
    depends_on: Sequence[Dependency] = (),
) -> Node:
    args = {"identifier": identifier, "kubeconfig": kubeconfig, "context": context}
    return Node(KUBERNETES_PROVIDER, name, args, depends_on=depends_on)


def bare_object(manifest: Manifest, provider: Node, depends_on: Sequence[Dependency]) -> Node:
    """A Kubernetes object that belongs to no component."""
    args = {"manifest": manifest}
    return Node(OBJECT, provider.name, args, render.bare_object, provider, depends_on)


def namespaced_object(manifest: Manifest, provider: Node, depends_on: Sequence[Dependency]) -> Node:
    """A bare object whose name recurs in other namespaces."""
    name, args = f"{provider.name}.{manifest.namespace}", {"manifest": manifest}
    return Node(OBJECT, name, args, render.bare_object, provider, depends_on)


def deployed(name: str, facts: Facts, after: Sequence[Dependency] = ()) -> Node:
    return Node(DEPLOYED, name, {"facts": facts}, depends_on=after)


def stack_guard(facts: Facts) -> Node:
    return Node(DEPLOYED, "stack", {"facts": facts, "inventory": INVENTORY})


def access_output(access: OutputOf) -> Node:
    """A Ray workload's `access`, with the camelCase keys of a stack's outputs."""
    return Node(ACCESS_OUTPUT, access.node.name, {"access": access})


def external(renderer: Renderer, provider: Node, origin: FieldPath, **args: object) -> Node:
    """Something that the checks must know, and that another stack or EKS deploys."""
    return Node(EXTERNAL, provider.name, args, renderer, provider, origin=origin)
