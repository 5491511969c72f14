"""A check that a GitHub environment requires reviewers, which no workflow file can enforce."""

from urllib.parse import quote

from rayfleet.ci.github import GitHubError, Repository
from rayfleet.errors import RayfleetError


def require_reviewers(repository: Repository, environment: str) -> None:
    try:
        settings = repository.call("GET", f"environments/{quote(environment, safe='')}")
    except GitHubError as error:
        if error.status != 404:
            raise
        settings = {}
    rules = settings.get("protection_rules") or ()
    if not any(rule["type"] == "required_reviewers" and rule.get("reviewers") for rule in rules):
        raise RayfleetError(
            f"The GitHub environment {environment} has no required reviewers, so nobody would "
            "approve this deploy. Add some under Settings > Environments, and run the job again. "
            "In a private repository only GitHub Enterprise has them. On another plan, set the "
            "repository's variable PROD_APPROVAL to dispatch, and start this workflow by hand."
        )
