"""The graph and the bundle of a loaded stack, with spec errors at their lines in the stack file."""

from collections.abc import Iterator
from contextlib import contextmanager

from rayfleet.finding import FindingsError
from rayfleet.graph.node import Graph
from rayfleet.graph.render import render_graph
from rayfleet.graph.stack import stack_graph, team_graph
from rayfleet.load.loaded import LoadedStack, spec_findings
from rayfleet.render.bundle import StackBundle
from rayfleet.spec.problems import SpecError


def graph_of(stack: LoadedStack) -> Graph:
    """All that the stack deploys. Raises FindingsError on contradictions between its sections."""
    if stack.tenant:
        render_loaded(stack.tenant.platform)  # So that its errors point into its own file.
    with _located(stack):
        if stack.tenant:
            return team_graph(stack.spec, stack.tenant.tenancy)
        return stack_graph(stack.spec)


def render_loaded(stack: LoadedStack, graph: Graph | None = None) -> StackBundle:
    """Raises FindingsError on spec errors that only rendering finds."""
    with _located(stack):
        return render_graph(graph or graph_of(stack))


def render_with_platform(stack: LoadedStack) -> StackBundle:
    """For a team's stack, the platform's objects too. For any other, same as `render_loaded`."""
    if stack.tenant:
        render_loaded(stack.tenant.platform)
    with _located(stack):
        return render_graph(stack_graph(stack.spec))


@contextmanager
def _located(stack: LoadedStack) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise FindingsError(spec_findings(stack.document, error)) from None
