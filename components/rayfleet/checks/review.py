"""Gathers findings, less those that are waived."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from rayfleet.checks.catalogue import rules_of
from rayfleet.checks.rule import Pack, Rule
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.waivers import Waiver, annotated_waivers
from rayfleet.errors import Location
from rayfleet.finding import Finding, Severity
from rayfleet.spec.waiver import CheckSettingsSpec, WaiverSpec

_NO_SETTINGS = CheckSettingsSpec()


def waivers_from(
    specs: Mapping[str, WaiverSpec], locate: Callable[[str], Location | None] = lambda _: None
) -> list[Waiver]:
    return [
        Waiver(spec.rule, spec.object, spec.reason, f"waiver {name}", locate(name))
        for name, spec in specs.items()
    ]


class Review:
    """One run of some packs' rules, over any number of scopes."""

    def __init__(
        self, packs: Sequence[Pack] = ("baseline",), settings: CheckSettingsSpec = _NO_SETTINGS
    ) -> None:
        self.rules = rules_of(*packs)
        self.waived: dict[Finding, Waiver] = {}
        self._settings = settings
        self._used: set[Waiver] = set()
        self._annotated: dict[Subject, list[Waiver]] = {}
        self._flagged: dict[str, list[str]] = defaultdict(list)

    def judge(
        self,
        scope: Scope,
        waivers: Sequence[Waiver] = (),
        *,
        subjects: Sequence[Subject] | None = None,
        rules: Sequence[Rule] | None = None,
    ) -> list[tuple[Subject, Finding]]:
        """The findings that neither `waivers` nor an object's own annotation covers."""
        scope = replace(scope, settings=self._settings.rules)
        rules = self.rules if rules is None else rules
        standing = []
        for subject, finding in run_rules(scope, rules, subjects, survive_crashes=True):
            if finding.severity is Severity.WARNING and finding.rule in self._settings.enforce:
                finding = replace(finding, severity=Severity.ERROR)
            candidates = (*self.waivers_on(subject), *waivers)
            covering = [w for w in candidates if w.covers(finding) and w.reason.strip()]
            if covering:
                self._used.update(covering)
                self.waived[finding] = covering[0]
            else:
                self._flagged[finding.rule].append(finding.object)
                standing.append((subject, finding))
        return standing

    def waivers_on(self, subject: Subject) -> list[Waiver]:
        if subject not in self._annotated:
            self._annotated[subject] = list(annotated_waivers(subject))
        return self._annotated[subject]

    def audit(self, waivers: Iterable[Waiver]) -> list[Finding]:
        """The waivers that are invalid, or have covered nothing although their rule ran."""
        ran = {rule.id for rule in self.rules}
        findings = []
        for waiver in waivers:
            if defect := waiver.defect():
                findings.append(defect)
            elif waiver.rule in ran and waiver not in self._used:
                findings.append(waiver.unused(self._flagged[waiver.rule]))
        return findings
