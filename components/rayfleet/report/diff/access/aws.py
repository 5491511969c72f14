"""Access that AWS resources grant: IAM, EKS entries and endpoints, routes and security groups."""

import json
from collections.abc import Iterator
from itertools import product

from rayfleet.checks.field import Field
from rayfleet.checks.model.aws.iam import statements
from rayfleet.fieldpath import format_path
from rayfleet.report.diff.access.rules import Access, AccessRule, name, names, network
from rayfleet.report.diff.items import DiffItem
from rayfleet.spec.freeform import leaves

POLICY_FIELDS = ("policy", "assumeRolePolicy")
_SOURCES = ("cidrIpv4", "cidrIpv6", "prefixListId", "referencedSecurityGroupId")
_LAST_PORT = 65535


def iam_policies(item: DiffItem) -> Access:
    """Of any resource that holds a policy document."""
    body = item.body
    holder = name(body["role"]) or name(body["bucket"]) or item.subject.name
    allowed: list[AccessRule] = []
    denied: list[AccessRule] = []
    for key in POLICY_FIELDS:
        for statement in statements(body, key):
            rules = allowed if statement["Effect"].text() == "Allow" else denied
            rules += _statement_rules((key, holder), statement)
    for boundary in names(body["permissionsBoundary"]):
        denied.append(AccessRule(("boundary", holder), (boundary,), f"all outside {boundary}"))
    return Access(allowed, denied)


def _statement_rules(scope: tuple[str, str], statement: Field) -> Iterator[AccessRule]:
    principals = [
        f"{format_path(path[:1])} {name(Field(one))}".strip()
        for path, one in leaves(statement["Principal"].raw)
        if one
    ]
    conditions = frozenset(
        json.dumps([operator, key, sorted(names(values))])
        for operator, tests in statement["Condition"].entries()
        for key, values in tests.entries()
    ) | {f"{key} {name(one)}" for key, one in statement.entries() if key.startswith("Not")}
    actions, resources = (names(statement[key]) or ["*"] for key in ("Action", "Resource"))
    for principal, action, resource in product(principals or [""], actions, resources):
        text = action + f" on {resource}" * (resource != "*") + f" by {principal}" * bool(principal)
        yield AccessRule(scope, (principal, action.lower(), resource, conditions), text)


def policy_attachment(item: DiffItem) -> Access:
    arn = name(item.body["policyArn"])
    return Access([AccessRule(("attached", name(item.body["role"])), (arn,), arn)])


def pod_identity(item: DiffItem) -> Access:
    account = f"{name(item.body['namespace'])}/{name(item.body['serviceAccount'])}"
    text = f"the AWS role of ServiceAccount {account}"
    return Access([AccessRule(("identity", account), (name(item.body["roleArn"]),), text)])


def access_entry(item: DiffItem) -> Access:
    who = name(item.body["principalArn"])
    groups = names(item.body["kubernetesGroups"])
    return Access(
        [
            AccessRule(("entry", who), (), f"the cluster for {who}"),
            *(AccessRule(("group", who), (group,), f"group {group} for {who}") for group in groups),
        ]
    )


def access_policy(item: DiffItem) -> Access:
    who, arn = name(item.body["principalArn"]), name(item.body["policyArn"])
    text = f"{arn.rpartition('/')[2]} for {who}"
    namespaces = names(item.body["accessScope"]["namespaces"]) or ["*"]
    return Access([AccessRule(("access", who), (arn, one), text) for one in namespaces])


def cluster_endpoint(item: DiffItem) -> Access:
    config = item.body["vpcConfig"]
    sources = [
        *(names(config["publicAccessCidrs"]) or ["0.0.0.0/0"])
        * (config["endpointPublicAccess"].flag() is not False),
        *["the VPC"] * bool(config["endpointPrivateAccess"].flag()),
    ]
    return Access(
        [AccessRule(("endpoint",), (network(s),), f"the API server from {s}") for s in sources]
    )


def route(item: DiffItem) -> Access:
    table, target = name(item.body["routeTableId"]), name(item.body["destinationCidrBlock"])
    return Access([AccessRule(("route", table), (network(target),), f"traffic to {target}")])


def security_group_rule(item: DiffItem) -> Access:
    body = item.body
    source = next((name(body[key]) for key in _SOURCES if body[key]), "")
    protocol = name(body["ipProtocol"]).replace("-1", "*")
    first, last = body["fromPort"].integer() or 0, body["toPort"].integer() or _LAST_PORT
    ports = f"{protocol} {first}" + f"-{last}" * (last != first)
    terms = (protocol, range(first, last + 1), network(source))
    text = f"{'all traffic' if protocol == '*' else ports} with {source}"
    return Access([AccessRule((item.kind, name(body["securityGroupId"])), terms, text)])
