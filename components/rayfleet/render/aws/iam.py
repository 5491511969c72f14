"""IAM roles and policy statements, and EKS Pod Identity associations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.handles import ClusterHandle
from rayfleet.render.aws.resources import Resources, shortened
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.late import Json
from rayfleet.render.objects import present

POD_SERVICE = "pods.eks.amazonaws.com"

_MAX_PREFIX_LENGTH = 37
# The characters that `shortened` keeps of a longer prefix.
_KEPT_LENGTH = _MAX_PREFIX_LENGTH - 7


def allow(names: Iterable[str], resources: Sequence[Any], condition: Data | None = None) -> Data:
    return present(
        Effect="Allow", Action=sorted(names), Resource=list(resources), Condition=condition
    )


def actions(service: str, names: str, verb: str = "") -> list[str]:
    return [f"{service}:{verb}{name}" for name in names.split()]


def role_prefix(instance: str, role: str) -> str:
    """A role's `namePrefix`. Role names are unique in an account, so the provider adds a suffix."""
    return shortened(f"{instance}-{role}", _MAX_PREFIX_LENGTH) + "-"


def role_patterns(cluster: str, roles: Iterable[str]) -> list[str]:
    """IAM name patterns for the cluster's own `roles`, and for the roles of its Pod Identities."""
    identities = f"{cluster}."[:_KEPT_LENGTH]
    return [
        f"{prefix}*" for prefix in (identities, *(role_prefix(cluster, role) for role in roles))
    ]


def policy(statements: Iterable[Data]) -> Json:
    return Json({"Version": "2012-10-17", "Statement": list(statements)})


def add_role(
    resources: Resources,
    role: str,
    service: str,
    partition: str,
    *,
    boundary: str | None = None,
    managed: Sequence[str] = (),
    statements: Sequence[Data] = (),
) -> list[AwsResource]:
    """Adds a role, and returns it followed by its policies. Its users must depend on them all."""
    verbs = ["sts:AssumeRole", *(["sts:TagSession"] if "eks" in service else [])]
    trust = {"Effect": "Allow", "Action": verbs, "Principal": {"Service": service}}
    prefix = role_prefix(resources.instance, role)
    settings = {"namePrefix": prefix, "assumeRolePolicy": policy([trust])}
    own = resources.add(types.ROLE, role, settings | {"permissionsBoundary": boundary})
    grants = [
        resources.add(
            types.POLICY_ATTACHMENT,
            f"{role}.{path.rpartition('/')[2]}",
            {"role": own.ref("name"), "policyArn": f"arn:{partition}:iam::aws:policy/{path}"},
        )
        for path in managed
    ]
    if statements:
        inputs = {"role": own.ref("name"), "name": "rayfleet", "policy": policy(statements)}
        grants.append(resources.add(types.ROLE_POLICY, f"{role}.policy", inputs))
    return [own, *grants]


@dataclass(frozen=True)
class Identity:
    """The IAM statements that the pods of one ServiceAccount get through EKS Pod Identity."""

    namespace: str
    service_account: str
    statements: Sequence[Data]
    origin: FieldPath = ()

    def name_in(self, cluster: str) -> str:
        return f"{cluster}.identity.{self.namespace}.{self.service_account}"


def render_identity(name: str, identity: Identity, cluster: ClusterHandle) -> list[AwsResource]:
    resources = Resources(name, cluster.tags, identity.origin)
    role = add_role(
        resources,
        "role",
        POD_SERVICE,
        cluster.partition,
        boundary=cluster.permissions_boundary,
        statements=identity.statements,
    )
    inputs = {
        "clusterName": cluster.name_input,
        "namespace": identity.namespace,
        "serviceAccount": identity.service_account,
        "roleArn": role[0].ref("arn"),
    }
    resources.add(
        types.POD_IDENTITY,
        "association",
        inputs,
        after=[*role, *cluster.ready],
        delete_before_replace=True,
    )
    return resources.made
