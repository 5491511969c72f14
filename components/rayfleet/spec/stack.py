"""A whole stack: one field for each `rayfleet:` config key."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationError, WithJsonSchema

from rayfleet.fieldpath import FieldPath
from rayfleet.spec.aws.bootstrap import BootstrapSpec, bootstrap_stack_problems
from rayfleet.spec.base import Spec
from rayfleet.spec.cascades import without_effects
from rayfleet.spec.cluster import ClusterSpec
from rayfleet.spec.freeform import leaves
from rayfleet.spec.karmada.section import CONTROL_PLANE, KarmadaSpec
from rayfleet.spec.kueue import KueueSpec
from rayfleet.spec.manifests import ManifestsSpec
from rayfleet.spec.monitoring.section import MonitoringSpec
from rayfleet.spec.problems import Problem, SpecError, problems_in
from rayfleet.spec.ray.guest_jobs import with_host_defaults
from rayfleet.spec.ray.section import RaySpec
from rayfleet.spec.references import Declared
from rayfleet.spec.shared_config import Defaults, Paths
from rayfleet.spec.storage import StoreKey, StoreSpec
from rayfleet.spec.target import TargetedSpec
from rayfleet.spec.teams.defaults import with_team_defaults
from rayfleet.spec.teams.section import team_problems
from rayfleet.spec.teams.team import TeamName, TeamSpec
from rayfleet.spec.values import Name, Text
from rayfleet.spec.volcano.queue import QueueSpec
from rayfleet.spec.volcano.section import VolcanoSpec
from rayfleet.spec.waiver import WaiverSpec
from rayfleet.spec.workload import WorkloadSpec

SECRETS_SECTION = "secrets"
CIPHERTEXT_KEY = "secure"


class StackSpec(Spec):
    clusters: dict[Name, ClusterSpec] = Field(default_factory=dict, min_length=1)
    """Kubernetes clusters by name. Every stack but a bootstrap stack has some. What is under `"*"`
    serves them all."""
    extends: Paths = Field(default_factory=list)
    """A file, or a list of files, with config that this file's is merged over as a patch is. Paths
    start at this file's folder, and stay inside the project."""
    defaults: Defaults = Field(default_factory=dict)
    """Keys for every Ray workload and Volcano Job of the kinds that have them. A workload's own
    keys are merged over these."""
    bootstrap: BootstrapSpec | None = None
    """The state bucket, the secrets key and GitHub's roles, in a stack of their own."""
    ray: RaySpec | None = None
    """KubeRay and its workloads. Left out, it is not installed."""
    volcano: VolcanoSpec | None = None
    """Volcano, its queues and its jobs. Left out, it is not installed."""
    kueue: KueueSpec | None = None
    """Kueue, which holds work back until its queue has room, so that no node is bought for it.
    With Volcano, `{}` takes its queues. Left out, it is not installed."""
    karmada: KarmadaSpec | None = None
    """Makes a fleet of the clusters, for workloads with a `placement`."""
    monitoring: MonitoringSpec | None = None
    """Prometheus, Alertmanager and Grafana on every cluster. Left out, they are not installed."""
    manifests: dict[Name, ManifestsSpec] = Field(default_factory=dict)
    """Any other Kubernetes objects, in entries by name."""
    storage: dict[StoreKey, StoreSpec] = Field(default_factory=dict)
    """Stores by name, which workloads attach."""
    teams: dict[TeamName, TeamSpec] = Field(default_factory=dict)
    """Teams by name, each with a namespace, a role, and limits that the cluster enforces."""
    waivers: dict[Name, WaiverSpec] = Field(default_factory=dict)
    """Findings that are accepted, by a name of your choice."""
    allow_deletion: list[Text] = Field(default_factory=list)
    """Objects that this deploy may delete or replace, with their data, though the stack file does
    not remove what they belong to. The refusal of such a deploy gives the names to list."""
    secrets: Annotated[list[str], WithJsonSchema({"type": "object"})] = Field(default_factory=list)
    """Secrets by name, for `fromConfig`. Set each with
    `pulumi config set --secret --path rayfleet:secrets.NAME`. The spec holds only the names."""

    def cluster_of(self, workload: TargetedSpec | StoreSpec) -> str:
        return workload.cluster or next(iter(self.clusters))

    @property
    def queues(self) -> Mapping[str, QueueSpec]:
        """Volcano's, or without it Kueue's."""
        section = self.volcano or self.kueue
        return section.queues if section else {}

    def workloads(self) -> Iterator[tuple[FieldPath, WorkloadSpec]]:
        """Each with its place in the stack, which ends in its name."""
        for key, name, workload in self.ray.workloads() if self.ray else ():
            yield ("ray", key, name), workload
        for name, job in sorted(self.volcano.jobs.items()) if self.volcano else ():
            yield ("volcano", "jobs", name), job

    def targeted(self) -> Iterator[tuple[FieldPath, TargetedSpec]]:
        """The workloads, and the entries of `manifests`."""
        yield from self.workloads()
        yield from ((("manifests", name), one) for name, one in sorted(self.manifests.items()))

    def problems(self) -> Iterator[Problem]:
        if self.bootstrap or not self.clusters:
            yield from bootstrap_stack_problems({key for key, value in self if value})
            return
        yield from self._service_name_problems()
        yield from self._placement_problems()
        yield from team_problems(self)
        if self.kueue:
            found = self.kueue.stack_problems(self.volcano, self.clusters)
            yield from (problem.under("kueue") for problem in found)
        elif self.ray:
            for name, job in sorted(self.ray.jobs.items()):
                yield from (one.under("ray", "jobs", name) for one in job.unqueued_runs(()))
        if self.karmada:
            yield from self._fleet_problems(self.karmada)
        buckets: dict[str, str] = {}
        for name, store in sorted(self.storage.items()):
            if store.is_created:
                yield from (p.under("storage", name) for p in self._new_store_problems(store))
            if store.s3 and store.s3.create and buckets.setdefault(store.s3.bucket, name) != name:
                yield Problem(
                    ("storage", name, "s3", "create"),
                    f"Store {buckets[store.s3.bucket]} creates the same bucket.",
                    "Keep create on one of them.",
                )

    def _placement_problems(self) -> Iterator[Problem]:
        for origin, workload in self.targeted():
            at = (*origin, "placement")
            if workload.placement and workload.cluster:
                yield Problem(at, "The workload has both a cluster and a placement.", "Keep one.")
            elif workload.placement and not self.karmada:
                yield Problem(at, "The stack has no fleet.", "Add rayfleet:karmada.")

    def _fleet_problems(self, fleet: KarmadaSpec) -> Iterator[Problem]:
        if CONTROL_PLANE in self.clusters:
            message = "In a fleet, this name stands for the control plane."
            yield Problem(("clusters", CONTROL_PLANE), message, "Rename the cluster.")
        if fleet.volcano_global and not self.volcano:
            message = "The members have no Volcano."
            yield Problem(("karmada", "volcanoGlobal"), message, "Add rayfleet:volcano.")
        seen: dict[tuple[str | None, str], str] = {}
        for name in sorted(fleet.members.keys() & self.clusters.keys()):
            existing = self.clusters[name].existing
            if not existing or not existing.context or existing.stack:
                continue
            if (first := seen.setdefault((existing.kubeconfig, existing.context), name)) != name:
                message = f"Member {first} has the same context, and a cluster joins once."
                yield Problem(("karmada", "members", name), message, "Remove one.")

    def _new_store_problems(self, store: StoreSpec) -> Iterator[Problem]:
        home = self.cluster_of(store)
        cluster = self.clusters.get(home)
        if not store.cluster and len(self.clusters) > 1:
            yield Problem(
                ("cluster",),
                f"The stack has {len(self.clusters)} clusters, and this names none.",
                f"Set cluster to one of: {', '.join(sorted(self.clusters))}.",
            )
        elif store.s3 and not (cluster and cluster.aws):
            yield Problem(
                ("s3", "create"),
                f"Cluster {home} is not known to be on AWS, so the bucket has no region.",
                "Describe the cluster under existing.eks.",
            )
        elif not store.s3 and not (cluster and cluster.eks):
            yield Problem(
                ("efs" if store.efs else "lustre", "id"),
                f"A new file system goes in a VPC, and cluster {home} is not under eks.",
                "Create the store in the cluster's own stack, and give its id here.",
            )
        elif cluster and cluster.eks and store.lustre:
            zones = cluster.eks.zone_ids
            if store.lustre.zone not in (None, *zones):
                yield Problem(
                    ("lustre", "zone"),
                    f"Cluster {home} has no subnet in {store.lustre.zone}.",
                    f"Allowed: {', '.join(zones)}.",
                )

    def _service_name_problems(self) -> Iterator[Problem]:
        owners: dict[tuple[str, str, str], str] = {}
        for key, name, workload in self.ray.workloads() if self.ray else ():
            fleet = self.karmada.members if self.karmada else ()
            homes = fleet if workload.placement else [self.cluster_of(workload)]
            rivals = {owners.setdefault((home, workload.namespace, name), key) for home in homes}
            for owner in sorted(rivals - {key}):
                yield Problem(
                    ("ray", key, name),
                    f"{owner}.{name} is in the same namespace, and both would need the Service "
                    f"{name}-head-svc.",
                    "Rename one.",
                )


def parse_stack(sections: dict[str, Any]) -> StackSpec:
    """`sections` is the config without its `rayfleet:` prefixes. Raises SpecError."""
    problems = list(_secret_problems(sections))
    # Pulumi passes a section with no value as empty text, not as a missing section.
    empty = [
        n for n in StackSpec.written_keys() if n != SECRETS_SECTION and sections.get(n, 0) is None
    ]
    fix = "Write {} for an empty one, or remove the key."
    problems += (Problem((name,), "This section has no value.", fix) for name in empty)
    sections = sections | {name: {} for name in empty}
    refused = {problem.path for problem in problems}
    sections = with_team_defaults(with_host_defaults(sections, problems), problems)
    declared = Declared(sections)
    try:
        spec = StackSpec.model_validate(
            sections | {SECRETS_SECTION: declared.names(SECRETS_SECTION)}, context=declared
        )
    except ValidationError as error:
        problems += (
            problem
            for problem in problems_in(error)
            if not refused & {problem.path, problem.path[:-1], problem.path[:1]}
        )
    if problems:
        raise SpecError(without_effects(problems, declared))
    return spec


def _secret_problems(sections: dict[str, Any]) -> Iterator[Problem]:
    command = f"`pulumi config set --secret --path rayfleet:{SECRETS_SECTION}.NAME`"
    secrets = sections.get(SECRETS_SECTION, {})
    if not isinstance(secrets, dict) or _is_ciphertext(secrets):
        yield Problem((SECRETS_SECTION,), "Expected a map of secrets.", f"Set each with {command}.")
    else:
        for name, value in secrets.items():
            if not _is_ciphertext(value):
                yield Problem(
                    (SECRETS_SECTION, name), "This is not encrypted.", f"Set it with {command}."
                )
    others = set(StackSpec.written_keys()) - {SECRETS_SECTION}
    for path, leaf in leaves({k: v for k, v in sections.items() if k in others}):
        if path[-1] == CIPHERTEXT_KEY and isinstance(leaf, str) and _may_be_secret(sections, path):
            yield Problem(
                path[:-1],
                "Pulumi hands a secret inside a section over as plain text, free to reach state.",
                f"Set it with {command}, and write {{fromConfig: NAME}} here.",
            )


def _may_be_secret(sections: dict[str, Any], path: FieldPath) -> bool:
    """An object may have a field of that name among others."""
    holder: Any = sections
    for step in path[:-1]:
        holder = holder[step]
    return path[0] != "manifests" or _is_ciphertext(holder)


def _is_ciphertext(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == [CIPHERTEXT_KEY]
