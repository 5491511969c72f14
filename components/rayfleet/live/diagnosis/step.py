"""A workload's unscheduled pods, as the fit model's problems."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rayfleet.checks.field import Field
from rayfleet.checks.fit.requests import pod_requests
from rayfleet.checks.fit.workload import PodSet, Workload
from rayfleet.checks.fit.workloads import FIT_KINDS, workload_of
from rayfleet.checks.model.amounts import Amounts
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.subjects import object_subject
from rayfleet.live.observation import Observation, at, group_of, is_leaving, is_unscheduled
from rayfleet.render.bundle import Data, NodeShape
from rayfleet.wording import counted


@dataclass(frozen=True)
class Step:
    """The pods that must be placed at once for the workload to get any further."""

    whole: Workload
    """With the pods that have a node already, each set at its count after the step."""
    added: Sequence[int]
    pods: list[Data]
    """Those that wait. Empty while Volcano keeps a job's pods from being created."""
    is_start: bool
    """False for a pod beyond the workload's minimum."""

    @property
    def needs(self) -> Amounts:
        """Devices come first, since a shortage of them is the one to name."""
        needs = self.whole.needs(self.added)
        return {n: needs[n] for n in sorted(needs, key=lambda n: ("/" not in n, n)) if needs[n]}

    @property
    def sets(self) -> list[PodSet]:
        return [pods for pods, count in zip(self.whole.sets, self.added, strict=True) if count]

    @property
    def who(self) -> str:
        if self.is_start:
            return "it"
        return f"{self.sets[0].name} has {counted(len(self.pods), 'pending pod')}. The next"


def subject_of(body: Data) -> Subject:
    return object_subject(body, lambda _: None)


def scope_of(objects: Iterable[Data], pools: Sequence[NodeShape] = ()) -> Scope:
    return Scope([subject_of(body) for body in objects], pools)


def workload_in(seen: Observation) -> Workload | None:
    selects = at(seen.subject, "spec", "clusterSelector") and seen.cluster
    subject = subject_of(selects or seen.subject)
    return workload_of(subject, Scope([])) if subject.kind in FIT_KINDS else None


def steps(seen: Observation, workload: Workload) -> Iterator[Step]:
    groups = [group_of({"metadata": {"labels": pods.added_labels}}) for pods in workload.sets]
    waiting = [[p for p in seen.pods if group_of(p) == g and is_unscheduled(p)] for g in groups]
    placed = Counter(group_of(p) for p in seen.pods if not is_unscheduled(p) and not is_leaving(p))
    bound = [placed[group] for group in groups]
    least = workload.least_counts("cpu")
    held_back = not seen.pods and at(seen.gang, "status", "phase") == "Pending"
    missing = [
        wanted if held_back else max(min(wanted - have, len(pods)), 0)
        for wanted, have, pods in zip(least, bound, waiting, strict=True)
    ]

    def step(added: Sequence[int], *, is_start: bool) -> Step:
        parts = list(zip(workload.sets, waiting, bound, added, strict=True))
        sets = [_as_created(one, pods, have + more) for one, pods, have, more in parts]
        pods = [pod for _, pods, _, more in parts if more for pod in pods]
        return Step(replace(workload, sets=sets, minimum=0), added, pods, is_start)

    if any(missing):
        yield step(missing, is_start=True)
        return
    for index in (index for index, pods in enumerate(waiting) if pods):
        yield step([int(other == index) for other in range(len(groups))], is_start=False)


def _as_created(pods: PodSet, created: list[Data], count: int) -> PodSet:
    """A real pod has what admission added to the template, such as tolerations and requests."""
    pods = replace(pods, least=count, start=count, most=count)
    if not created:
        return pods
    spec = Field(created[0])["spec"]
    return replace(pods, spec=spec, requests=pod_requests(spec))
