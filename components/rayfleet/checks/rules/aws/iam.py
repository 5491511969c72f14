"""Wildcards in IAM policies."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.iam import allowing, texts_of
from rayfleet.checks.model.aws.links import known
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types

_POLICIES = (
    types.ROLE_POLICY,
    "aws:iam/policy:Policy",
    "aws:iam/userPolicy:UserPolicy",
    "aws:iam/groupPolicy:GroupPolicy",
)
_ATTACHMENTS = (
    types.POLICY_ATTACHMENT,
    "aws:iam/policyAttachment:PolicyAttachment",
    "aws:iam/userPolicyAttachment:UserPolicyAttachment",
    "aws:iam/groupPolicyAttachment:GroupPolicyAttachment",
)
_ALL_POWERFUL = ("AdministratorAccess", "IAMFullAccess", "PowerUserAccess")
# Each takes a resource, and on all of them reads any data or takes on any role.
_SENSITIVE = (
    "dynamodb:getitem",
    "iam:attachrolepolicy",
    "iam:passrole",
    "iam:putrolepolicy",
    "kms:decrypt",
    "s3:deleteobject",
    "s3:getobject",
    "s3:putobject",
    "secretsmanager:getsecretvalue",
    "ssm:getparameter",
    "sts:assumerole",
)


def _grants(subject: Subject) -> list[Field]:
    holders = subject.body["inlinePolicies"] if subject.kind == types.ROLE else [subject.body]
    return [statement for holder in holders for statement in allowing(holder, "policy")]


def _covers(pattern: str, action: str) -> bool:
    pattern = pattern.lower()
    return action.startswith(pattern[:-1]) if pattern.endswith("*") else action == pattern


def _is_everything(resource: str) -> bool:
    return resource == "*" or resource.split(":")[2:] in (
        ["s3", "", "", "*"],
        ["s3", "", "", "*/*"],
    )


@rule("aws/iam-wildcard", types.ROLE, *_POLICIES)
def iam_wildcard(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A policy must not allow every action, or data and roles on every resource.

    Ray runs its users' code with the pod's role. `*` as the resource is fine for actions that
    take no other, such as most Describe calls.
    """
    for statement in _grants(subject):
        actions = texts_of(statement["Action"])
        everywhere = bool(statement["NotResource"]) or any(
            map(_is_everything, texts_of(statement["Resource"]))
        )
        if statement["NotAction"]:
            message = "Allow with NotAction grants every action that is not listed."
            yield error(statement["NotAction"], message, "List the actions that are needed.")
        elif wide := next((a for a in actions if a == "*" or a.endswith(":*")), None):
            fault = error if everywhere or wide == "*" else warning
            message = f"The statement allows {wide}" + (
                " on every resource." if everywhere else "."
            )
            yield fault(statement["Action"], message, "List the actions that are needed.")
        elif everywhere and not statement["Condition"]:
            for action in [a for a in actions if any(_covers(a, s) for s in _SENSITIVE)][:1]:
                message = f"The statement allows {action} on every resource."
                yield error(statement["Resource"], message, "Name the resources' ARNs.")


@rule("aws/open-to-anyone", types.ROLE, types.BUCKET_POLICY)
def open_to_anyone(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A role's trust policy or a bucket's policy must not admit every principal.

    `*` with no condition means anyone with an AWS account, or anyone at all.
    """
    key = "assumeRolePolicy" if subject.kind == types.ROLE else "policy"
    for statement in allowing(subject.body, key):
        principal = statement["Principal"]
        if (
            "*" in (*texts_of(principal), *texts_of(principal["AWS"]))
            and not statement["Condition"]
        ):
            yield error(principal, "The policy admits anyone.", "Name the principals.")


@rule("aws/admin-policy", types.ROLE, *_ATTACHMENTS)
def admin_policy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Roles must not get AWS's administrator policies, and should not get a FullAccess one.

    They are wildcards under another name.
    """
    body = subject.body
    for field in (
        known(body["managedPolicyArns"]) if subject.kind == types.ROLE else [body["policyArn"]]
    ):
        name = (known(field).text() or "").partition(":aws:policy/")[2]
        if name in _ALL_POWERFUL or name.endswith("FullAccess"):
            fault = error if name in _ALL_POWERFUL else warning
            yield fault(
                field, f"{name} allows far more than a workload needs.", "Write a narrow policy."
            )
