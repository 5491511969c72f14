"""Rules on resources that AWS refuses because of the others in the program."""

import math
from collections.abc import Iterator

from rayfleet.checks.model.accessors import known, mapping
from rayfleet.checks.model.aws.quotas import QUOTA_KINDS, quota_needs
from rayfleet.checks.model.aws.uniqueness import UNIQUE_INPUTS, unique_key
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.render.aws import types


@rule("aws/over-default-quota", *QUOTA_KINDS, needs_others=True)
def over_default_quota(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A region's resources should stay within the quotas of a new account, such as 5 Elastic IPs.

    Beyond one, the deploy stops half-way or a pool stops growing. `rayfleet plan` lists them all,
    with the vCPU quotas, which this rule leaves out because nearly every stack exceeds those.
    """
    for quota, amount, last_user in scope.derived(quota_needs):
        if last_user is subject and amount > quota.default:
            yield warning(
                subject.body,
                f'The deploy needs {math.ceil(amount):,} of the quota "{quota.name}", and a new '
                f"account has {quota.default:,}.",
                f"Use less, or ask AWS to raise {quota.code} of service {quota.service} and waive "
                "this.",
            )


@rule("aws/duplicate-resource", *UNIQUE_INPUTS, needs_others=True)
def duplicate_resource(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No two resources are the same security group rule, route, add-on, association or bucket.

    AWS refuses the second on every try, or gives both the one object, which either then deletes.
    """
    key = unique_key(subject.kind, mapping(subject.body))
    if key and (first := scope.derived(_first_by_key)[key]) is not subject:
        yield error(subject.body, f"{first} is the same {key}.", "Keep one.")


def _first_by_key(scope: Scope) -> dict[str | None, Subject]:
    subjects = reversed(list(scope.of_kind(*UNIQUE_INPUTS)))
    return {unique_key(subject.kind, mapping(subject.body)): subject for subject in subjects}


@rule("aws/invalid-security-group-name", types.SECURITY_GROUP)
def invalid_security_group_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A security group's name must not start with `sg-`.

    EC2 keeps that for ids.
    """
    for key in ("name", "namePrefix"):
        if known(subject.body[key]).startswith("sg-"):
            yield error(subject.body[key], "EC2 refuses a name that starts with sg-.", "Change it.")
