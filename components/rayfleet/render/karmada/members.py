"""The objects that join a member to a fleet, on the member and on the control plane."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

from rayfleet.fieldpath import FieldPath
from rayfleet.render.bundle import Data, Manifest, NodeShape
from rayfleet.render.karmada import access
from rayfleet.render.karmada.access import grant
from rayfleet.render.karmada.names import (
    AGENT,
    AGENT_NAMESPACE,
    CAPACITY_ANNOTATION,
    CREDENTIALS_NAMESPACE,
    KUBECONFIG_KEY,
    OWN_QUEUES_ANNOTATION,
)
from rayfleet.render.karmada.namespaces import own_namespace
from rayfleet.render.karmada.pods import SECRETS_FOLDER, deployment
from rayfleet.render.late import Ref
from rayfleet.render.objects import NO_WAIT, REVISION_ANNOTATION, kubernetes_object, present
from rayfleet.render.patch import patched_object
from rayfleet.spec.karmada.section import MemberSpec
from rayfleet.spec.quantity import format_quantity
from rayfleet.versions import KARMADA_AGENT_IMAGE

JOIN = "join"
"""The `Ref` source name of values read while joining.

These are the member's `id`, and of the side that is called: its `address`, `serverName`, `token`,
`tokenData` (in base64), `authority` and `revision`.
"""

_ADMISSION = "admissionregistration.k8s.io/v1"


@dataclass(frozen=True)
class Joining:
    """One member's objects, in order of creation."""

    is_push: bool
    kube_system: Manifest
    """An empty patch of the member's kube-system, whose UID is the member's id."""
    namespace: Manifest
    """For credentials, on the member."""
    account: list[Manifest]
    """The account on the API server that is called: the member's under push, the control plane's
    under pull."""
    token: Manifest
    """The Secret with that account's token."""
    caller: list[Manifest]
    """The credentials (and under pull, the agent) on the side that calls."""
    cluster: Manifest
    """The Cluster object. It is deleted first: Karmada needs the rest to clean up the member."""

    @property
    def on_member(self) -> list[Manifest]:
        return [self.kube_system, self.namespace, *(self._called if self.is_push else self.caller)]

    @property
    def on_control_plane(self) -> list[Manifest]:
        return [*(self.caller if self.is_push else self._called), self.cluster]

    @property
    def _called(self) -> list[Manifest]:
        return [*self.account, self.token]


def render_joining(
    name: str,
    spec: MemberSpec,
    pools: Collection[NodeShape] = (),
    region: str | None = None,
    origin: FieldPath = (),
    *,
    create_namespace: bool = True,
) -> Joining:
    account, token, caller = _push(name) if spec.mode == "push" else _pull(name, spec)
    cluster = patched_object(_cluster(name, spec, pools, region), spec.patch, origin)
    system = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system"}}
    return Joining(
        spec.mode == "push",
        Manifest(system, origin, patch_only=True),
        own_namespace(CREDENTIALS_NAMESPACE, origin, create=create_namespace),
        [Manifest(body, origin) for body in account],
        Manifest(token, origin),
        [Manifest(body, origin) for body in caller],
        Manifest(cluster, origin, replace_on=("spec.syncMode",)),
    )


def _cluster(name: str, spec: MemberSpec, pools: Collection[NodeShape], region: str | None) -> Data:
    content = present(
        # Karmada knows a cluster by it, and an agent refuses a Cluster that has another.
        id=Ref(JOIN, "id"),
        syncMode=spec.mode.capitalize(),
        region=spec.region or region,
    )
    if spec.mode == "push":
        content["apiEndpoint"] = spec.address or Ref(JOIN, "address")
        content["secretRef"] = {"namespace": CREDENTIALS_NAMESPACE, "name": name}
    annotations = {
        "pulumi.com/waitFor": "condition=Ready",
        "pulumi.com/timeoutSeconds": "600",
        # Its own finalizer already waits for the member to be clean.
        "pulumi.com/deletionPropagationPolicy": "background",
    }
    if spec.own_queues:
        annotations[OWN_QUEUES_ANNOTATION] = "true"
    if pools:
        annotations[CAPACITY_ANNOTATION] = _capacity(pools)
    return kubernetes_object(
        "cluster.karmada.io/v1alpha1",
        "Cluster",
        name,
        labels=spec.labels,
        annotations=annotations,
        spec=content,
    )


def _capacity(pools: Collection[NodeShape]) -> str:
    totals: dict[str, dict[str, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
    for pool in pools:
        for resource, amount in pool.allocatable.items():
            totals["min"][resource] += amount * pool.min_count
            totals["max"][resource] += pool.ceiling(resource)
    texts = {
        size: {resource: format_quantity(resource, total) for resource, total in amounts.items()}
        for size, amounts in totals.items()
    }
    return json.dumps(texts, sort_keys=True)


def _push(name: str) -> tuple[list[Data], Data, list[Data]]:
    user = f"karmada-{name}"
    account = access.account(user, CREDENTIALS_NAMESPACE, access.EVERYTHING)
    data = {"token": Ref(JOIN, "tokenData", secret=True), "caBundle": Ref(JOIN, "authority")}
    credentials = kubernetes_object("v1", "Secret", name, CREDENTIALS_NAMESPACE, data=data)
    return account, access.token_secret(user, CREDENTIALS_NAMESPACE), [credentials]


def _pull(name: str, spec: MemberSpec) -> tuple[list[Data], Data, list[Data]]:
    user = f"agent-{name}"
    on_control_plane = [
        *_own_works_only(name, user),
        *access.account(user, CREDENTIALS_NAMESPACE, _agent_rules(name)),
    ]
    # The chart's agent cannot use a token, nor a server name other than its address.
    kubeconfig = access.kubeconfig(
        Ref(JOIN, "address"),
        Ref(JOIN, "authority"),
        {"token": Ref(JOIN, "token", secret=True)},
        Ref(JOIN, "serverName"),
    )
    command = [
        "/bin/karmada-agent",
        f"--karmada-kubeconfig={SECRETS_FOLDER}/{AGENT}/{KUBECONFIG_KEY}",
        f"--cluster-name={name}",
        "--report-secrets=None",
        "--leader-elect=false",
    ]
    image = spec.agent_image or KARMADA_AGENT_IMAGE
    on_member = [
        *access.account(AGENT, AGENT_NAMESPACE, access.EVERYTHING),
        kubernetes_object(
            "v1", "Secret", AGENT, AGENT_NAMESPACE, stringData={KUBECONFIG_KEY: kubeconfig}
        ),
        deployment(
            AGENT,
            AGENT_NAMESPACE,
            {"image": image, "command": command},
            [AGENT],
            account=AGENT,
            # It exits until its Cluster exists, which is the next thing to be created.
            annotations=NO_WAIT,
            restart_on={REVISION_ANNOTATION: Ref(JOIN, "revision")},
        ),
    ]
    return on_control_plane, access.token_secret(user, CREDENTIALS_NAMESPACE), on_member


def _agent_rules(name: str) -> list[Data]:
    """The agent's RBAC rules. It cannot create its Cluster, which Pulumi must own to delete."""
    interpreters = "resourceinterpretercustomizations resourceinterpreterwebhookconfigurations"
    return [
        grant("cluster.karmada.io", "clusters", "get list watch"),
        grant("cluster.karmada.io", "clusters/status", "update patch", name),
        grant("config.karmada.io", interpreters, "get list watch"),
        grant("work.karmada.io", "works", "get list watch create update patch delete"),
        grant("work.karmada.io", "works/status", "update patch"),
        grant("coordination.k8s.io", "leases", "create"),
        grant("coordination.k8s.io", "leases", "get update", name),
        grant("", "namespaces", "get"),
        grant("", "services", "list watch"),
        grant("", "events", "create patch update"),
    ]


def _own_works_only(name: str, user: str) -> list[Data]:
    """An admission policy that limits an agent to the Works of its own member.

    A Role in the member's execution namespace would be deleted with that namespace when the member
    leaves, while the agent still has finalizers to remove there.
    """
    policy, namespace = f"rayfleet-{user}", f"karmada-es-{name}"
    works = {
        "apiGroups": ["work.karmada.io"],
        "apiVersions": ["*"],
        "resources": ["works", "works/status"],
        "operations": ["CREATE", "UPDATE", "DELETE"],
    }
    username = f"system:serviceaccount:{CREDENTIALS_NAMESPACE}:{user}"
    rules = {
        "matchConstraints": {"resourceRules": [works]},
        "matchConditions": [
            {"name": "agent", "expression": f"request.userInfo.username == '{username}'"}
        ],
        "validations": [
            {
                "expression": f"request.namespace == '{namespace}'",
                "message": f"The agent of {name} may write only the Works in {namespace}.",
            }
        ],
    }
    binding = {"policyName": policy, "validationActions": ["Deny"]}
    return [
        kubernetes_object(_ADMISSION, "ValidatingAdmissionPolicy", policy, spec=rules),
        kubernetes_object(_ADMISSION, "ValidatingAdmissionPolicyBinding", policy, spec=binding),
    ]
