"""A policy pack from the rules of one of our packs.

It has five policies and not one for each rule: the SDK decodes every resource again for each
policy, and a policy has one enforcement level, where a rule has errors and warnings.
"""

from collections.abc import Callable
from threading import Lock

from pulumi_policy import (
    EnforcementLevel,
    Policy,
    PolicyConfigSchema,
    PolicyPack,
    ReportViolation,
    ResourceValidationArgs,
    ResourceValidationPolicy,
    StackValidationArgs,
    StackValidationPolicy,
)

from rayfleet.checks.rule import Pack
from rayfleet.checks.settings import SETTINGS_KEY
from rayfleet.finding import Severity
from rayfleet.policy.session import Located, Session
from rayfleet.report.findings.formats import one_line
from rayfleet.spec.problems import SpecError

_MANDATORY, _ADVISORY = EnforcementLevel.MANDATORY, EnforcementLevel.ADVISORY
# Only the outline: parse_settings knows the rules, and words its refusals better.
_SETTINGS = {
    "rules": {"type": "object"},
    "enforce": {"type": "array"},
    "waivers": {"type": "object"},
}


def serve(pack: Pack) -> None:
    """Blocks until the engine ends the process."""
    PolicyPack(f"rayfleet-{pack}", policies(pack))


def policies(pack: Pack) -> list[Policy]:
    validators = _Validators(pack)
    return [
        # First, since the SDK runs policies in order and shows each only its own config.
        ResourceValidationPolicy(
            SETTINGS_KEY,
            "The pack's settings are valid.",
            validators.configure,
            _MANDATORY,
            PolicyConfigSchema(_SETTINGS),
        ),
        ResourceValidationPolicy(
            "errors", "This can never work, or is unsafe.", validators.resource(True), _MANDATORY
        ),
        ResourceValidationPolicy(
            "warnings", "This is unwise, or not known.", validators.resource(False), _ADVISORY
        ),
        StackValidationPolicy(
            "stack-errors", "These cannot work together.", validators.stack(True), _MANDATORY
        ),
        StackValidationPolicy(
            "stack-warnings", "This is unwise, or not known.", validators.stack(False), _ADVISORY
        ),
    ]


class _Validators:
    def __init__(self, pack: Pack) -> None:
        self._pack: Pack = pack
        self._session = Session(pack, {})
        self._configured = False
        self._lock = Lock()  # The SDK serves from several threads.

    def configure(self, args: ResourceValidationArgs, report: ReportViolation) -> None:
        with self._lock:
            if self._configured:
                return
            self._configured = True
            try:
                self._session = Session(self._pack, args.get_config())
            except SpecError as error:
                for problem in error.problems:
                    report(one_line(str(problem.under(SETTINGS_KEY))), None)

    def resource(self, errors: bool) -> Callable[[ResourceValidationArgs, ReportViolation], None]:
        def validate(args: ResourceValidationArgs, report: ReportViolation) -> None:
            with self._lock:
                _report(self._session.resource_findings(args), errors, report)

        return validate

    def stack(self, errors: bool) -> Callable[[StackValidationArgs, ReportViolation], None]:
        def validate(args: StackValidationArgs, report: ReportViolation) -> None:
            with self._lock:
                _report(self._session.stack_findings(args.resources), errors, report)

        return validate


def _report(findings: Located, errors: bool, report: ReportViolation) -> None:
    for finding, urn in findings:
        if (finding.severity is Severity.ERROR) == errors:
            report(one_line(str(finding)), urn)
