"""`rayfleet check`: runs the rules on stack files and manifests."""

import argparse
import gc
import sys
from dataclasses import replace
from pathlib import Path

from rayfleet.checks.catalogue import unknown_rule_fix
from rayfleet.checks.manifests import subjects_of
from rayfleet.checks.review import Review
from rayfleet.checks.scope import Subject
from rayfleet.checks.stack import (
    check_manifests,
    check_stack,
    stack_cluster,
    stack_team,
    stack_waivers,
)
from rayfleet.cli.settings import LoadedSettings, load_settings
from rayfleet.cli.streams import set_output
from rayfleet.errors import InputError
from rayfleet.finding import Finding, FindingsError, in_reading_order
from rayfleet.load.inputs import read_inputs
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.stack import Platforms, load_stack, stack_document, stack_from
from rayfleet.load.text import read_file
from rayfleet.report.findings.formats import FORMATS, one_line
from rayfleet.report.findings.outcome import Outcome
from rayfleet.report.findings.reference import explain, explanations, rule_list, rule_reference


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a file, a folder, or - for standard input")
    add("--format", choices=(*FORMATS, "markdown"), default="text", help="markdown is for --list")
    add("--stack", type=Path, metavar="FILE", help="check manifests against this stack file")
    add("--cluster", metavar="NAME", help="which cluster of --stack, where it has several")
    add("--team", metavar="NAME", help="check manifests as this team of --stack would apply them")
    add("--production", action="store_true", help="run the production rules too")
    add("--config", type=Path, metavar="FILE", help="settings and waivers, as for a policy pack")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out of folders")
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
    settings = load_settings(arguments.config) if arguments.config else LoadedSettings()
    inputs = read_inputs(arguments.paths, arguments.exclude)
    for name in inputs.skipped:
        print(one_line(f"{name}: skipped, neither a stack file nor objects."), file=sys.stderr)
    review = Review(
        ("baseline", "production") if arguments.production else ("baseline",), settings.spec
    )
    subjects = subjects_of(inputs.manifests)
    findings: list[Finding] = []
    platforms = _given_platform(arguments.stack) if inputs.stacks else None
    for document in inputs.stacks:
        try:
            findings += check_stack(stack_from(document, platforms), review, settings.waivers)
        except FindingsError as error:
            findings += error.findings
    try:
        findings += _manifest_findings(subjects, review, settings, arguments)
    except FindingsError as error:
        findings += error.findings
    findings += review.audit(settings.waivers)
    ordered = in_reading_order(dict.fromkeys(findings))
    return Outcome(ordered, review.waived, len(inputs.stacks), len(subjects))


def _manifest_findings(
    subjects: list[Subject], review: Review, settings: LoadedSettings, arguments: argparse.Namespace
) -> list[Finding]:
    if arguments.stack is None:
        return check_manifests(subjects, review, settings.waivers)
    stack = load_stack(arguments.stack)
    waivers = [*settings.waivers, *stack_waivers(stack)]
    team = stack.tenant.team if stack.tenant and arguments.team is None else arguments.team
    if team is not None:
        namespace = stack_team(stack, team).namespace_of(team)
        subjects = [replace(one, namespace=one.namespace or namespace) for one in subjects]
    if not subjects and arguments.cluster is None:
        return []
    return check_manifests(subjects, review, waivers, stack_cluster(stack, arguments.cluster, team))


def _given_platform(path: Path | None) -> Platforms | None:
    """--stack is also the platform of the teams' stacks among the inputs."""
    document = stack_document(read_file(path), str(path)) if path else None
    has_teams = document and f"{CONFIG_PREFIX}teams" in document.data["config"]
    return (lambda _: document) if has_teams else None
