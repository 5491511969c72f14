"""The state of a policy pack during one Pulumi operation: the inputs seen, and the findings."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pulumi.runtime import get_config_env
from pulumi_policy import PolicyResource, ResourceValidationArgs

from rayfleet.checks.review import Review, waivers_from
from rayfleet.checks.rule import Pack
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.settings import parse_settings
from rayfleet.checks.waivers import Waiver
from rayfleet.finding import Finding
from rayfleet.policy.pools import described_pools
from rayfleet.policy.props import plain
from rayfleet.policy.resources import provider_scopes, subjects_of
from rayfleet.spec.problems import SpecError

_STACK_WAIVERS = "rayfleet:waivers"
_FIT_NOT_KNOWN = "fit/not-known"

Located = list[tuple[Finding, str | None]]
"""Findings, each with its resource's URN."""


class Session:
    def __init__(self, pack: Pack, config: Mapping[str, Any]) -> None:
        """Raises SpecError on bad settings."""
        settings = parse_settings(plain(config))
        self._review = Review((pack,), settings)
        own, of_stack = waivers_from(settings.waivers), _stack_waivers()
        self._waivers = [*own, *of_stack]
        # The program audits a stack's waivers of baseline rules, and sees more than a pack does.
        self._audited = own if pack == "baseline" else self._waivers
        self._inputs: dict[str, dict[str, Any]] = {}
        self._by_resource: dict[str, Located] = {}
        self._of_stack: Located | None = None

    def resource_findings(self, resource: ResourceValidationArgs) -> Located:
        urn = resource.urn
        if "*" in resource.opts.ignore_changes:
            return []  # Adopted and not edited: the engine shows none of its inputs.
        if urn not in self._by_resource:
            self._inputs[urn] = plain(resource.props)
            subjects = subjects_of(resource, self._inputs[urn])
            self._by_resource[urn] = self._judge(
                Scope(subjects), dict.fromkeys(subjects, urn), needs_others=False
            )
        return self._by_resource[urn]

    def stack_findings(self, resources: Sequence[PolicyResource]) -> Located:
        if self._of_stack is None:
            found: Located = []
            for group in provider_scopes(resources, self._inputs, described_pools(resources)):
                own = {subject: urn for subject, urn in group.urns.items() if not subject.implied}
                skipped = _FIT_NOT_KNOWN if group.is_judged_on_members else None
                found += self._judge(group.scope, own, needs_others=True, skipped=skipped)
                for subject, urn in own.items():
                    audit = self._review.audit(self._review.waivers_on(subject))
                    found += ((finding, urn) for finding in audit)
            self._of_stack = found + [(f, None) for f in self._review.audit(self._audited)]
        return self._of_stack

    def _judge(
        self,
        scope: Scope,
        urns: Mapping[Subject, str],
        *,
        needs_others: bool,
        skipped: str | None = None,
    ) -> Located:
        rules = [
            rule
            for rule in self._review.rules
            if rule.needs_others == needs_others and rule.id != skipped
        ]
        judged = self._review.judge(scope, self._waivers, subjects=list(urns), rules=rules)
        return [(finding, urns[subject]) for subject, finding in judged]


def _stack_waivers() -> list[Waiver]:
    """The engine gives a pack the stack's config, as it does the program."""
    try:
        written = json.loads(get_config_env().get(_STACK_WAIVERS, "{}"))
        return waivers_from(parse_settings({"waivers": written}).waivers)
    except (ValueError, SpecError):
        return []  # They waive nothing, and the program says what is wrong with them.
