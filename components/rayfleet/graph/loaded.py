"""Renders a loaded stack, and reports spec errors at their lines in the stack file."""

from rayfleet.finding import FindingsError
from rayfleet.load.loaded import LoadedStack, spec_findings
from rayfleet.render.bundle import StackBundle
from rayfleet.render.stack import render_stack
from rayfleet.render.teams.own_stack import workloads_only
from rayfleet.spec.problems import SpecError


def render_loaded(stack: LoadedStack) -> StackBundle:
    """All that the stack deploys. Raises FindingsError on spec errors that only rendering finds."""
    whole = render_with_platform(stack)
    return workloads_only(whole, stack.tenant.tenancy.connections) if stack.tenant else whole


def render_with_platform(stack: LoadedStack) -> StackBundle:
    """For a team's stack, the platform's objects too. For any other, same as `render_loaded`."""
    if stack.tenant:
        render_with_platform(stack.tenant.platform)  # So that its errors point into its own file.
    try:
        return render_stack(stack.spec)
    except SpecError as error:
        raise FindingsError(spec_findings(stack.document, error)) from None
