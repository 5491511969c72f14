"""A team's GPUs, which must come through its queues and be reclaimable."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.kueue.entries import FRAMEWORKS, label_of
from rayfleet.checks.model.teams import limits_on
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS, PodTemplate, pod_templates, volcano_job_spec
from rayfleet.conventions.labels import KUEUE_QUEUE_LABEL, PREEMPTABLE
from rayfleet.render.teams import names


@rule("teams/bypasses-volcano", *WORKLOAD_KINDS, needs_others=True)
def bypasses_volcano(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Pods in a team's namespace get GPUs only from Volcano, which counts them against a queue.

    The team's admission policy refuses a GPU, a MIG slice or a shared GPU under another scheduler,
    and any pod with `nodeName`, `resourceClaims` or `NVIDIA_VISIBLE_DEVICES`.
    """
    if not (limits := limits_on(subject, scope)):
        return
    through = (
        f"Team {limits.team} gets GPUs only through its {'Volcano ' * limits.has_volcano}queues"
    )
    for pod in pod_templates(subject):
        at, scheduler = _scheduler(pod, subject)
        if limits.has_volcano and scheduler != "volcano" and (device := _accelerator(pod)):
            message = f"{through}, and this asks {scheduler} for {device}."
            yield error(at, message, "Set schedulerName: volcano.")
        if pod.spec["nodeName"].text():
            message = f"{through}, and nodeName skips the scheduler."
            yield error(pod.spec["nodeName"], message, "Use a nodeSelector.")
        if list(pod.spec["resourceClaims"]):
            message = f"{through}, which do not count resourceClaims."
            yield error(pod.spec["resourceClaims"], message, "Ask under resources.limits.")
        for entry in (entry for container in pod.containers() for entry in container["env"]):
            if entry["name"].text() == names.VISIBLE_DEVICES and (
                entry["valueFrom"] or (entry["value"].text() or "") not in names.NO_DEVICES
            ):
                message = f"{through}, and {names.VISIBLE_DEVICES} opens others on the node."
                yield error(entry, message, "Remove it.")


@rule("teams/bypasses-kueue", *kinds.RAY_KINDS, *kinds.VOLCANO_JOB_KINDS, needs_others=True)
def bypasses_kueue(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """On a cluster with Kueue, a team's workload with GPUs names one of the team's LocalQueues.

    The label goes on a RayJob, RayCluster or RayService, or on each pod template with GPUs. The
    team's admission policy refuses it otherwise, unless the team has `kueue: false`.
    """
    limits = limits_on(subject, scope)
    if not (limits and limits.local_queues) or (subject.propagated and limits.has_volcano):
        return
    own = label_of(subject.body) if subject.kind in FRAMEWORKS else Field(None)
    for pod in pod_templates(subject):
        at = own or label_of(pod.template)
        if _accelerator(pod) and at.text() not in limits.local_queues:
            yield error(
                at,
                f"Team {limits.team} gets GPUs only through Kueue, and this names "
                f"{'none of its LocalQueues' if at else 'no LocalQueue'}.",
                f"Set the label {KUEUE_QUEUE_LABEL} to one of: {', '.join(limits.local_queues)}. "
                f"Or set rayfleet:teams.{limits.team}.kueue to false.",
            )
            return


@rule("teams/keeps-borrowed-gpus", *WORKLOAD_KINDS, needs_others=True)
def keeps_borrowed_gpus(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod with GPUs in a team's namespace can be evicted.

    With `volcano.sh/preemptable: "false"` it would keep GPUs that another team lent, so the team's
    admission policy refuses it. Volcano takes nothing from a queue within its share.
    """
    if not (limits := limits_on(subject, scope)):
        return
    holders = [pod.template for pod in pod_templates(subject) if _accelerator(pod)]
    if holders and subject.kind in kinds.VOLCANO_JOB_KINDS:
        holders.append(subject.body)
        if subject.kind == kinds.VOLCANO_CRON_JOB:
            holders.append(subject.body["spec"]["jobTemplate"])
    for holder in holders:
        for section in ("annotations", "labels"):
            at = holder["metadata"][section][PREEMPTABLE]
            if at.text() not in (None, "true"):
                message = f"Team {limits.team} must be able to give back GPUs that it borrows."
                yield error(at, message, f"Remove {PREEMPTABLE}.")


def _scheduler(pod: PodTemplate, subject: Subject) -> tuple[Field, str]:
    own = pod.spec["schedulerName"]
    if name := own.text():
        return own, name
    if subject.kind in kinds.VOLCANO_JOB_KINDS:
        jobs = volcano_job_spec(subject)["schedulerName"]
        return jobs, jobs.text() or "volcano"
    return own, "volcano" if subject.kind in kinds.RAY_KINDS else "default-scheduler"


def _accelerator(pod: PodTemplate) -> str | None:
    for container in pod.containers():
        for section in ("limits", "requests"):
            for name, amount in container["resources"][section].entries():
                if re.search(names.ACCELERATOR, name) and amount.quantity() != 0:
                    return name
    return None
