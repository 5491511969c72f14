"""`rayfleet check`: runs the rules on stack files and manifests."""

import argparse
import gc
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rayfleet.checks.catalogue import unknown_rule_fix
from rayfleet.checks.manifests import subjects_of
from rayfleet.checks.plain_manifests import check_manifests
from rayfleet.checks.review import Review
from rayfleet.checks.scope import Scope, Subject
from rayfleet.cli.baseline import new_findings, write_baseline
from rayfleet.cli.settings import CONFIG_FILE, LoadedSettings, found_settings, load_settings
from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.finding import Finding, FindingsError, in_reading_order
from rayfleet.load.inputs import read_inputs
from rayfleet.load.manifests import ManifestFile
from rayfleet.load.repository.units import Unit, read_repository
from rayfleet.report.findings.formats import FORMATS, one_line
from rayfleet.report.findings.outcome import Outcome
from rayfleet.report.findings.reference import explain, explanations, rule_list, rule_reference
from rayfleet.wording import listed


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a file, a folder, or - for standard input")
    add("--format", choices=(*FORMATS, "markdown"), default="text", help="markdown is for --list")
    add("--stack", type=Path, metavar="FILE", help="check manifests against this stack file")
    add("--cluster", metavar="NAME", help="which cluster of --stack, where it has several")
    add("--team", metavar="NAME", help="check manifests as this team of --stack would apply them")
    add("--production", action="store_true", help="run the production rules too")
    add("--config", type=Path, metavar="FILE", help=f"settings; left out, {CONFIG_FILE}")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out of folders")
    add("--together", action="store_true", help="take all manifests of folders as one cluster's")
    add("--errors-only", action="store_true", help="print no warnings and nothing unchecked")
    add("--baseline", type=Path, metavar="FILE", help="leave out the findings that this file lists")
    add("--write-baseline", type=Path, metavar="FILE", help="list today's findings in this file")
    add("--explain", metavar="RULE", help="say what a rule demands, and why")
    add("--list", action="store_true", help="name every rule")


def run(arguments: argparse.Namespace) -> int:
    set_output(None if arguments.format == "text" else "utf-8")
    if arguments.explain is not None or arguments.list:
        print(_reference(arguments))
        return 0
    _validate_arguments(arguments)
    # The data has no cycles, and each collection would walk all of it again.
    gc.disable()
    try:
        outcome = _check(arguments)
    finally:
        gc.enable()
    print(FORMATS[arguments.format](outcome))
    return 1 if outcome.failed else 0


def _reference(arguments: argparse.Namespace) -> str:
    if arguments.paths:
        raise InputError("--explain and --list check nothing. Leave out the paths, or the option.")
    if arguments.list:
        return rule_reference() if arguments.format == "markdown" else rule_list()
    if arguments.explain not in explanations():
        fix = unknown_rule_fix(arguments.explain)
        raise InputError(f"There is no rule '{arguments.explain}'. {fix}")
    return explain(arguments.explain)


def _validate_arguments(arguments: argparse.Namespace) -> None:
    if not arguments.paths:
        raise InputError("Name what to check: files, folders, or - for standard input.")
    if arguments.format not in FORMATS:
        raise InputError(f"--format markdown is only for --list. Use {', '.join(FORMATS)}.")
    if arguments.cluster and not arguments.stack:
        raise InputError("--cluster chooses a cluster of a stack file. Add --stack FILE.")
    if arguments.team is not None and not arguments.stack:
        raise InputError("--team names a team of a stack file. Add --stack FILE.")


def _check(arguments: argparse.Namespace) -> Outcome:
    config = arguments.config
    settings = load_settings(config) if config else found_settings(arguments.paths)
    exclude = [*arguments.exclude, *settings.exclude]
    inputs = read_inputs(arguments.paths, exclude, lenient=True)
    for name in inputs.skipped:
        print(one_line(f"{name}: skipped, neither a stack file nor objects."), file=sys.stderr)
    folders = [Path(path) for path in arguments.paths if os.path.isdir(path)]  # noqa: PTH112
    together = arguments.together or len(folders) < len(arguments.paths)
    repository = read_repository(inputs, folders, exclude, together=together)
    review = Review(
        ("baseline", "production") if arguments.production else ("baseline",), settings.spec
    )
    findings = review.standing(repository.findings, settings.waivers)
    stacks_of: dict[Finding, list[str]] = defaultdict(list)
    if inputs.stacks:
        # Imported late here and below: plain manifests need no stack's models and renderers.
        from rayfleet.cli.check_stacks import stack_findings

        for file, finding in stack_findings(inputs.stacks, review, settings.waivers, arguments):
            stacks_of[finding].append(file)
        findings += stacks_of
    try:
        findings += _manifest_findings(repository.units, review, settings, arguments)
    except FindingsError as error:
        findings += error.findings
    findings += review.audit(settings.waivers)
    found = in_reading_order(dict.fromkeys(findings))
    if arguments.write_baseline:
        write_baseline(arguments.write_baseline, found)
    baseline = arguments.write_baseline or arguments.baseline or settings.baseline
    new = new_findings(baseline, found) if baseline else found
    new = [_with_stacks(one, stacks_of[one]) for one in new] if inputs.stacks[1:] else new
    objects = sum(len(file.objects) for unit in repository.units for file in unit.files)
    objects += sum(bool(file.scheduler_config) for file in inputs.manifests)
    counts = (len(inputs.stacks), objects, len(found) - len(new))
    return Outcome(new, review.waived, *counts, bool(folders), arguments.errors_only)


def _with_stacks(finding: Finding, files: list[str]) -> Finding:
    """A line of a base can be wrong in one stack and right in another."""
    if not files or not finding.location or finding.location.file in files:
        return finding
    names = listed(Path(file).name for file in files)
    return replace(finding, message=f"In {names}: {finding.message}")


def _manifest_findings(
    units: list[Unit], review: Review, settings: LoadedSettings, arguments: argparse.Namespace
) -> list[Finding]:
    waivers, cluster, namespace = list(settings.waivers), Scope([]), None
    if arguments.stack:
        from rayfleet.cli.check_stacks import given_stack

        own, cluster, namespace = given_stack(arguments, any(unit.files for unit in units))
        waivers += own

    def subjects(files: Sequence[ManifestFile]) -> list[Subject]:
        found = subjects_of(files)
        return (
            [replace(s, namespace=s.namespace or namespace) for s in found] if namespace else found
        )

    findings = []
    for unit in units:
        beside = replace(cluster, subjects=[*cluster.subjects, *subjects(unit.beside)])
        findings += check_manifests(subjects(unit.files), review, waivers, beside)
    return findings
