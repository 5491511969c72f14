"""Roles that GitHub's workflows may assume."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.aws.iam import allowing, texts_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types
from rayfleet.spec.aws.bootstrap import GITHUB_ISSUER

_OWNED = re.compile(r"(repo:[^*?/]+/|repository_owner(_id)?:[^*?:]+(:|$)|repository_id:\d+(:|$))")
_BINDING = ("StringEquals", "StringEqualsIgnoreCase", "StringLike")
_TYING_CLAIMS = ("repository", "repository_id", "repository_owner_id", "job_workflow_ref")


@rule("aws/loose-github-trust", types.ROLE)
def loose_github_trust(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A role that trusts GitHub's tokens must name whose, and should name from where.

    Every repository on GitHub gets tokens from the same issuer. A subject that ends in `*` admits
    each branch and pull request, so anyone who can push can take the role without a review.
    """
    for statement in allowing(subject.body, "assumeRolePolicy"):
        condition = statement["Condition"]
        tests = [
            (operator, key.removeprefix(f"{GITHUB_ISSUER}:"), values)
            for operator, keys in condition.entries()
            for key, values in keys.entries()
            if key.startswith(f"{GITHUB_ISSUER}:")
        ]
        federated = texts_of(statement["Principal"]["Federated"])
        if not tests and not any(arn.endswith(GITHUB_ISSUER) for arn in federated):
            continue
        binding = [t for t in tests if t[0].removeprefix("ForAnyValue:") in _BINDING]
        subjects = [(operator, values) for operator, claim, values in binding if claim == "sub"]
        patterns = [s for op, values in subjects if op.endswith("Like") for s in texts_of(values)]
        tied = any(claim in _TYING_CLAIMS for _, claim, _ in binding)
        fix = f"Require {GITHUB_ISSUER}:sub to equal repo:OWNER/NAME:environment:NAME."
        if not tied and not (subjects and all(map(_OWNED.match, patterns))):
            yield error(condition, "Other people's repositories can assume the role.", fix)
        elif any(pattern.endswith((":*", "/*")) and ":ref:" not in pattern for pattern in patterns):
            yield warning(condition, "Any branch or pull request can assume the role.", fix)
