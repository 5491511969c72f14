"""Pull request comments: one for each stack, updated in place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rayfleet.ci.github import Repository
from rayfleet.ci.reports import MARKER, MAX_STACKS, Report, compared_pull_request, read_reports
from rayfleet.errors import RayfleetError

_AUTHOR = "github-actions[bot]"


def update_comments(repository: Repository, run: dict[str, Any], folder: Path) -> Iterator[str]:
    """`run` is the preview's, from the `workflow_run` event. Yields what it did."""
    compared = compared_pull_request(folder)
    number = _pull_request(repository, run, compared)
    if number is None:
        yield "No open pull request is at this run's commit, so no comment changes."
        return
    reports, existing = read_reports(folder), _own_comments(repository, number)
    new = sorted(reports.keys() - existing.keys())
    left_out = new[max(0, MAX_STACKS - len(existing)) :]
    for stack in sorted({*existing, *new} - set(left_out)):
        body = {"body": _body(stack, reports.get(stack), run, compared is not None)}
        if stack not in existing:
            repository.call("POST", f"issues/{number}/comments", body)
            yield f"Commented on stack {stack}."
        elif existing[stack]["body"] != body["body"]:
            repository.call("PATCH", f"issues/comments/{existing[stack]['id']}", body)
            yield f"Updated the comment on stack {stack}."
    if left_out:
        raise RayfleetError(
            f"A pull request gets at most {MAX_STACKS} comments, so {len(left_out)} stacks have "
            "none. Their reports are in the preview run's summary."
        )


def _pull_request(repository: Repository, run: dict[str, Any], claimed: int | None) -> int | None:
    """The run's pull request, by GitHub's API. `claimed` only picks among those of one commit."""
    source = run.get("head_repository")
    if not source:
        return None
    head = f"{source['owner']['login']}:{run['head_branch']}"
    numbers = [
        int(pull["number"])
        for pull in repository.listed("pulls", head=head, state="open")
        if pull["head"]["sha"] == run["head_sha"]
        and (pull["head"]["repo"] or {}).get("id") == source["id"]
    ]
    if claimed is not None:
        return claimed if claimed in numbers else None
    return numbers[0] if len(numbers) == 1 else None


def _own_comments(repository: Repository, number: int) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for comment in repository.listed(f"issues/{number}/comments"):
        marker = MARKER.match(comment["body"] or "")
        if marker and (comment["user"] or {}).get("login") == _AUTHOR:
            found.setdefault(marker[1], comment)
    return found


def _body(stack: str, report: Report | None, run: dict[str, Any], compared: bool) -> str:
    """The comment. Our notes come first, so that markup in the report cannot hide them."""
    notes = [f"Commit {run['head_sha']}, [run]({run['html_url']})."]
    if report is None and compared:
        text = f"This pull request no longer changes the file of stack `{stack}`."
    elif report is None:
        text = f"**Stack `{stack}` could not be compared.** The run says why."
    else:
        text = (
            report.text or f"**The report on stack `{stack}` is empty or too long.** See the run."
        )
        notes.append("With a live preview." if report.is_live else "From the stack files alone.")
    if run["conclusion"] != "success":
        notes.append("**The run failed.**")
    if run["head_repository"]["id"] != run["repository"]["id"]:
        notes.append("A fork's own code wrote this report.")
    return f"<!-- rayfleet-diff: {stack} -->\n<sub>{' '.join(notes)}</sub>\n\n{text}"
