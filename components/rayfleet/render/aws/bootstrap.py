"""The state bucket, the secrets key, and the roles of GitHub's workflows."""

import json
from dataclasses import dataclass
from typing import Any

from rayfleet.fieldpath import FieldPath
from rayfleet.render.aws import types
from rayfleet.render.aws.buckets import add_bucket_settings
from rayfleet.render.aws.ci_policies import CiPolicies
from rayfleet.render.aws.iam import policy
from rayfleet.render.aws.resources import Resources
from rayfleet.render.bundle import AwsResource, Data
from rayfleet.render.late import Concat, Json
from rayfleet.spec.aws.bootstrap import GITHUB_ISSUER, PREVIEW_ENVIRONMENT, BootstrapSpec
from rayfleet.spec.aws.zones import partition_of
from rayfleet.spec.problems import Problem, SpecError

BOOTSTRAP = "bootstrap"

_AUDIENCE = "sts.amazonaws.com"
# A new cluster with its nodes and charts takes more than the usual hour.
_DEPLOY_SECONDS = 4 * 3600
_MAX_POLICY_LENGTH = {types.ROLE_POLICY: 10240, types.POLICY: 6144}
_LONGEST_ARN = "x" * 100


@dataclass(frozen=True)
class RenderedBootstrap:
    resources: list[AwsResource]
    outputs: Data


def render_bootstrap(name: str, spec: BootstrapSpec, origin: FieldPath = ()) -> RenderedBootstrap:
    resources = Resources(name, spec.tags, origin)
    key = _state_and_key(resources, spec)
    roles = _Roles(resources, spec)
    policies = CiPolicies(spec, key.ref("arn"))
    branch = f"refs/heads/{spec.github.branch}"
    previewers = [
        {"sub": roles.subject(f"environment:{PREVIEW_ENVIRONMENT}")},
        {"sub": roles.subject(f"ref:{branch}")},
    ]
    preview = roles.add("preview", previewers, policies.preview())
    outputs: Data = {"backend": _backend(spec, BOOTSTRAP), "previewRole": preview}
    outputs["environments"] = {}
    for environment, settings in sorted(spec.environments.items()):
        inputs = {
            "name": f"{spec.name}-boundary-{environment}",
            "policy": policy(policies.boundary(environment)),
        }
        boundary = resources.add(types.POLICY, f"boundary-{environment}", inputs).ref("arn")
        # The `ref` claim keeps other branches out, even if the environment has no branch rule.
        claims = {"sub": roles.subject(f"environment:{environment}"), "ref": branch}
        statements = policies.deploy(environment, boundary)
        deploy = roles.add(f"deploy-{environment}", [claims], statements, _DEPLOY_SECONDS)
        shared = {"backend": _backend(spec, environment), "deployRole": deploy}
        outputs["environments"][environment] = shared | {
            "permissionsBoundary": boundary,
            "secretsProvider": _secrets_provider(spec, key, environment),
        }
        for_workflows = {
            "previewRole": preview,
            "region": spec.region,
            "runner": list(settings.runner),
            "stacks": " ".join(settings.stacks or [environment]),
        }
        outputs[f"RAYFLEET_{environment.upper().replace('-', '_')}"] = Json(shared | for_workflows)
    if problems := [problem for made in resources.made if (problem := _too_long(made))]:
        raise SpecError(problems)
    return RenderedBootstrap(resources.made, outputs)


def _state_and_key(resources: Resources, spec: BootstrapSpec) -> AwsResource:
    bucket = resources.add(
        types.BUCKET, "state", {"bucket": spec.state_bucket}, protect=True, retain=True
    )
    add_bucket_settings(resources, bucket, partition_of(spec.region))
    inputs = {
        "description": f"Secrets of the Pulumi stacks in {spec.state_bucket}",
        "enableKeyRotation": True,
        "deletionWindowInDays": 30,
    }
    return resources.add(types.KEY, "secrets-key", inputs, protect=True, retain=True)


def _backend(spec: BootstrapSpec, environment: str) -> str:
    return f"s3://{spec.state_bucket}/{environment}?region={spec.region}&awssdk=v2"


def _secrets_provider(spec: BootstrapSpec, key: AwsResource, environment: str) -> Concat:
    """The URL of Pulumi's secrets provider. Its KMS encryption context names the environment, so
    that no other environment's deploy role can decrypt the stack's data key."""
    settings = f"?region={spec.region}&awssdk=v2&context_environment={environment}"
    return Concat(("awskms://", key.ref(), settings))


class _Roles:
    def __init__(self, resources: Resources, spec: BootstrapSpec) -> None:
        self._resources, self._spec = resources, spec
        self._provider: Any = spec.github.provider_arn
        if not self._provider:
            inputs = {"url": f"https://{GITHUB_ISSUER}", "clientIdLists": [_AUDIENCE]}
            # An account has only one, so other repositories come to rely on it.
            made = resources.add(types.OIDC_PROVIDER, "github", inputs, protect=True)
            self._provider = made.ref("arn")

    def subject(self, context: str) -> str:
        return f"repo:{self._spec.github.repository}:{context}"

    def add(
        self, role: str, callers: list[dict[str, str]], statements: list[Data], seconds: int = 3600
    ) -> Any:
        """Adds a role and returns its ARN. A token must have all the claims of one of `callers`."""
        inputs = {
            "name": f"{self._spec.name}-{role}",
            "assumeRolePolicy": policy(map(self._trust, callers)),
            "maxSessionDuration": seconds,
        }
        own = self._resources.add(types.ROLE, role, inputs)
        grant = {"role": own.ref("name"), "name": "rayfleet", "policy": policy(statements)}
        self._resources.add(types.ROLE_POLICY, f"{role}.policy", grant)
        return own.ref("arn")

    def _trust(self, claims: dict[str, str]) -> Data:
        wanted = {"aud": _AUDIENCE} | claims
        return {
            "Effect": "Allow",
            "Action": ["sts:AssumeRoleWithWebIdentity"],
            "Principal": {"Federated": self._provider},
            "Condition": {"StringEquals": {f"{GITHUB_ISSUER}:{k}": v for k, v in wanted.items()}},
        }


def _too_long(resource: AwsResource) -> Problem | None:
    limit = _MAX_POLICY_LENGTH.get(resource.type)
    if limit is None:
        return None
    data = resource.inputs["policy"].data
    length = len(json.dumps(data, separators=(",", ":"), default=lambda _: _LONGEST_ARN))
    if length <= limit:
        return None
    return Problem(
        (*resource.origin, "environments"),
        f"The policy {resource.name} would have {length} characters, and IAM takes {limit}.",
        "Use fewer clusters in one environment, or cover several buckets with one '*'.",
    )
