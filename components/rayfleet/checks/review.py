"""Runs the rules of some packs, and applies waivers and the user's settings to their findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from rayfleet.checks.catalogue import rules_of
from rayfleet.checks.duplicates import by_fault, is_as_severe
from rayfleet.checks.rule import Pack, Rule
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.verdicts import Verdicts
from rayfleet.checks.waivers import Waiver, annotated_waivers
from rayfleet.errors import Location
from rayfleet.finding import Finding, Severity
from rayfleet.spec.waiver import CheckSettingsSpec, WaiverSpec

# Validating it would build a validator, which takes a twentieth of a small check.
NO_SETTINGS = CheckSettingsSpec.model_construct()


def waivers_from(
    specs: Mapping[str, WaiverSpec], locate: Callable[[str], Location | None] = lambda _: None
) -> list[Waiver]:
    return [
        Waiver(spec.rule, spec.object, spec.reason, f"waiver {name}", locate(name), spec.path)
        for name, spec in specs.items()
    ]


class Review:
    """One run of some packs' rules, over any number of scopes."""

    def __init__(
        self,
        packs: Sequence[Pack] = ("baseline",),
        settings: CheckSettingsSpec = NO_SETTINGS,
        verdicts: Verdicts | None = None,
    ) -> None:
        self.rules = rules_of(*packs)
        self.waived: dict[Finding, Waiver] = {}
        self._settings = settings
        self._verdicts = verdicts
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
        by_id = {rule.id: rule for rule in rules}
        found = run_rules(scope, rules, subjects, survive_crashes=True, verdicts=self._verdicts)
        standing = []
        for subject, pairs in groupby(found, key=itemgetter(0)):
            candidates = (*self.waivers_on(subject), *waivers)
            for fault in by_fault((self._enforced(finding) for _, finding in pairs), by_id):
                if not self._is_waived(fault, candidates):
                    self._flagged[fault[0].rule].append(fault[0].object)
                    standing.append((subject, fault[0]))
        return standing

    def standing(self, findings: Iterable[Finding], waivers: Sequence[Waiver]) -> list[Finding]:
        """Of findings that come from no rule, those that no waiver covers."""
        return [one for one in map(self._enforced, findings) if not self._is_waived([one], waivers)]

    def _enforced(self, finding: Finding) -> Finding:
        if finding.severity is Severity.WARNING and finding.rule in self._settings.enforce:
            return replace(finding, severity=Severity.ERROR)
        return finding

    def _is_waived(self, fault: Sequence[Finding], waivers: Sequence[Waiver]) -> bool:
        """A waiver of any rule that reports the fault counts, but that of a warning never
        silences an error."""
        shown, counting = fault[0], []
        for finding in fault:
            covering = [w for w in waivers if w.covers(finding) and w.reason.strip()]
            self._used.update(covering)
            if is_as_severe(finding, shown):
                counting += covering
        if counting:
            self.waived[shown] = counting[0]
        return bool(counting)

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

    def with_audit(
        self, findings: list[Finding], waivers: Sequence[Waiver], subjects: Iterable[Subject]
    ) -> list[Finding]:
        """Adds the audit of `waivers`, and of those in the subjects' annotations."""
        annotated = (waiver for subject in subjects for waiver in self.waivers_on(subject))
        return list(dict.fromkeys([*findings, *self.audit([*waivers, *annotated])]))
