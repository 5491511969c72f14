"""The body of a Pulumi program that deploys its stack's `rayfleet:` config."""

import pulumi

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.errors import RayfleetError
from rayfleet.finding import Finding, FindingsError, Severity, in_reading_order
from rayfleet.graph.inventory import inventory_of
from rayfleet.graph.loaded import graph_of, render_loaded
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack
from rayfleet.load.pulumi_config import config_secrets, load_current_stack
from rayfleet.load.stack import PLATFORM_OUTPUT
from rayfleet.register.graph import register_graph
from rayfleet.register.platform_clusters import register_platform_clusters
from rayfleet.spec.stack import SECRETS_SECTION


def deploy() -> None:
    """Registers nothing unless the stack passes the baseline rules."""
    try:
        stack = load_current_stack()
        graph = graph_of(stack)
        bundle = render_loaded(stack, graph)
        _enforce(in_reading_order(check_stack(stack, Review(), bundle=bundle)))
        secrets = config_secrets(_secret_names(stack))
        outputs = register_graph(graph, secrets, inventory_of(stack.spec, bundle))
    except RayfleetError as error:
        raise pulumi.RunError(str(error)) from None
    if stack.tenant or (stack.document.includes and stack.spec.clusters):
        register_platform_clusters(stack.tenant.platform if stack.tenant else stack)
    if stack.spec.teams and not stack.tenant:
        outputs[PLATFORM_OUTPUT] = stack.platform_text()
    for name, value in outputs.items():
        pulumi.export(name, value)


def _secret_names(stack: LoadedStack) -> list[str]:
    """From the stack's own file: a team's spec also lists the platform's secrets."""
    return list(stack.document.data["config"].get(CONFIG_PREFIX + SECRETS_SECTION) or ())


def _enforce(findings: list[Finding]) -> None:
    if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
        raise FindingsError(errors)
    for finding in findings:
        if finding.severity is Severity.WARNING:
            pulumi.log.warn(str(finding))
    if unchecked := sum(finding.severity is Severity.UNCHECKED for finding in findings):
        pulumi.log.info(f"Unchecked: {unchecked}. `rayfleet check` on the stack file lists them.")
