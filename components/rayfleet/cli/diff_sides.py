"""Loads, renders and checks the old and the new side of a stack, for `rayfleet diff`."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from rayfleet.checks.review import Review
from rayfleet.checks.rule import Pack
from rayfleet.checks.stack import check_stack
from rayfleet.checks.verdicts import Verdicts
from rayfleet.cli.settings import LoadedSettings
from rayfleet.errors import InputError
from rayfleet.finding import SPEC_RULE, Finding, FindingsError, Severity, in_reading_order
from rayfleet.graph.loaded import render_loaded
from rayfleet.load.documents import Document
from rayfleet.load.loaded import CONFIG_PREFIX
from rayfleet.load.project_files import ProjectFiles
from rayfleet.load.stack import stack_document, stack_from
from rayfleet.load.stack_pairs import StackFile, StackPair
from rayfleet.load.trees import Revision, Tree
from rayfleet.report.diff.side import Side


@dataclass
class Reader:
    settings: LoadedSettings
    production: bool = False
    unreadable: list[InputError] = field(default_factory=list)
    """Files that could not be read. An old revision is left out, so that its fix can pass CI."""

    def sides(self, pair: StackPair) -> tuple[Side, Side]:
        is_history = isinstance(pair.old.version.tree, Revision)
        # As `pulumi stack init` leaves it.
        is_blank = is_history and not pair.old.may_hold(CONFIG_PREFIX) and pair.new.text is not None
        verdicts = Verdicts()
        old = Side(pair.old.label) if is_blank else self._side(pair.old, is_history, verdicts)
        return old, self._side(pair.new, False, verdicts)

    def _side(self, file: StackFile, is_history: bool, verdicts: Verdicts) -> Side:
        if (document := file.document) is None:
            return Side(file.label)
        config = {}
        try:
            if isinstance(document, InputError):
                raise document
            config = document.data["config"]
            return self._checked(document, file, verdicts)
        except FindingsError as error:
            return Side(file.label, config, findings=error.findings)
        except InputError as error:
            self.unreadable += [] if is_history else [error]
            finding = Finding(SPEC_RULE, Severity.ERROR, "config", "", str(error), "")
            return Side(file.label, config, findings=[finding])

    def _checked(self, document: Document, file: StackFile, verdicts: Verdicts) -> Side:
        tree, folder = file.version.tree, PurePosixPath(file.version.path or "").parent
        assert tree
        stack = stack_from(document, partial(_platform, tree, folder))
        packs: list[Pack] = ["baseline", "production"] if self.production else ["baseline"]
        review = Review(packs, self.settings.spec, verdicts)
        bundle = render_loaded(stack)
        findings = in_reading_order(check_stack(stack, review, self.settings.waivers, bundle))
        return Side(
            file.label,
            document.data["config"],
            stack.spec,
            bundle,
            findings,
            {finding: waiver.reason for finding, waiver in review.waived.items()},
            is_team_stack=stack.tenant is not None,
        )


def _platform(tree: Tree, folder: PurePosixPath, stack: str) -> Document | None:
    """The platform's stack file, from the same folder or revision as the team's."""
    name = stack.rpartition("/")[2]
    for path in (str(folder / f"platform.{name}.json"), str(folder / f"Pulumi.{name}.yaml")):
        if (text := tree.read(path)) is not None:
            return stack_document(text, tree.label(path), ProjectFiles(tree, path))
    return None
