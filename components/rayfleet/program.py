"""The body of a Pulumi program that deploys its stack's `rayfleet:` config."""

from typing import Any

import pulumi

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.compose import compose
from rayfleet.errors import RayfleetError
from rayfleet.finding import Finding, FindingsError, Severity, in_reading_order
from rayfleet.load.loaded import CONFIG_PREFIX, LoadedStack
from rayfleet.load.pulumi_config import config_secrets, load_current_stack
from rayfleet.load.stack import PLATFORM_OUTPUT
from rayfleet.spec.stack import SECRETS_SECTION
from rayfleet.tenant import compose_tenant


def deploy() -> None:
    """Registers nothing unless the stack passes the baseline rules."""
    try:
        stack = load_current_stack()
        _enforce(in_reading_order(check_stack(stack, Review())))
        outputs = _compose(stack)
    except RayfleetError as error:
        raise pulumi.RunError(str(error)) from None
    for name, value in outputs.items():
        pulumi.export(name, value)


def _compose(stack: LoadedStack) -> dict[str, Any]:
    if stack.tenant:
        own_secrets = stack.document.data["config"].get(CONFIG_PREFIX + SECRETS_SECTION, {})
        return compose_tenant(stack.spec, stack.tenant.tenancy, config_secrets(list(own_secrets)))
    outputs = compose(stack.spec, config_secrets(stack.spec.secrets))
    return outputs | ({PLATFORM_OUTPUT: stack.platform_text()} if stack.spec.teams else {})


def _enforce(findings: list[Finding]) -> None:
    if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
        raise FindingsError(errors)
    for finding in findings:
        if finding.severity is Severity.WARNING:
            pulumi.log.warn(str(finding))
    if unchecked := sum(finding.severity is Severity.UNCHECKED for finding in findings):
        pulumi.log.info(f"Unchecked: {unchecked}. `rayfleet check` on the stack file lists them.")
