"""volcano-global: Volcano's queues across Karmada's members."""

from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import find_one, known, name_of, pods_of
from rayfleet.checks.model.karmada import policies
from rayfleet.checks.model.karmada.control_plane import feature_flags
from rayfleet.checks.model.karmada.policies import (
    PROPAGATION,
    claimed_by,
    is_divisible,
    may_choose_several,
)
from rayfleet.checks.model.kubernetes.references import keys_of
from rayfleet.checks.rule import Fault, error, rule, unchecked, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.wording import listed

_WEBHOOKS = "admissionregistration.k8s.io/MutatingWebhookConfiguration"
_BINDING_WEBHOOK = "volcano-admission-service-resourcebindings-mutate"


@rule("karmada/global-kubeconfig-key", "apps/Deployment", needs_others=True)
def global_kubeconfig_key(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The Secret behind a `--kubeconfig` flag has a key with that file's name.

    volcano-global and Karmada's components read `karmada.config`; older guides write `kubeconfig`.
    """
    for pod in pods_of(subject):
        volumes = {name_of(volume): volume["secret"] for volume in pod.spec["volumes"]}
        for container in pod.containers if volumes else ():
            mounted = {known(m["mountPath"]).rstrip("/"): m for m in container["volumeMounts"]}
            for word in (*container["command"], *container["args"]):
                folder, _, file = known(word).removeprefix("--kubeconfig=").rpartition("/")
                if not known(word).startswith("--kubeconfig=") or folder not in mounted:
                    continue
                source = volumes.get(name_of(mounted[folder]))
                if not source or source["items"] or mounted[folder]["subPath"]:
                    continue
                secret = find_one(scope, "Secret", known(source["secretName"]), subject.namespace)
                if secret and (held := keys_of(secret)) and file not in held:
                    message = (
                        f"--kubeconfig reads '{file}', and {secret} has only "
                        f"{listed(held, empty='none')}."
                    )
                    yield error(word, message, f"Store the kubeconfig under the key {file}.")


@rule("karmada/global-setup", _WEBHOOKS, needs_others=True)
def global_setup(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """volcano-global has its Queue customization, and MultiplePodTemplatesScheduling off.

    Nothing else gives a Queue a state on the control plane, and the Job webhook refuses a queue
    that is not Open. With the gate on, Volcano Jobs count as nothing against their queue.
    """
    if subject.name != _BINDING_WEBHOOK:
        return
    at = subject.body["metadata"]["name"]
    customized = scope.derived(policies.customizations)
    if (kinds.QUEUE, "statusAggregation") not in customized:
        yield (warning if customized else unchecked)(
            at,
            "No ResourceInterpreterCustomization in the input aggregates the status of Queues, "
            "and without one none becomes Open and every Volcano Job is refused.",
            "Apply volcano-global's queue-configuration to the control plane.",
        )
    if any(
        on.get("MultiplePodTemplatesScheduling") for on in scope.derived(feature_flags).values()
    ):
        message = "With MultiplePodTemplatesScheduling on, Volcano Jobs escape queue capability."
        yield warning(at, message, "Turn the gate off.")


@rule("karmada/global-job-divided", *PROPAGATION, needs_others=True)
def global_job_divided(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Under volcano-global, a gang stays in one cluster and has one task.

    Its customization counts and divides only the first task and never lowers minAvailable, so a
    member refuses a smaller share. Later tasks are copied whole and escape the queue's quota.
    """
    if not is_divisible(kinds.VOLCANO_JOB, scope):
        return
    divided = policies.strategy(subject) != "Duplicated" and may_choose_several(subject, scope)
    for job, selector in claimed_by(subject, scope):
        if job.kind != kinds.VOLCANO_JOB:
            continue
        counts = [task["replicas"].integer() or 0 for task in job.body["spec"]["tasks"]]
        gang = job.body["spec"]["minAvailable"].integer() or sum(counts)
        if divided and gang > 1 + sum(counts[1:]):
            yield warning(
                selector,
                f"{job} has minAvailable {gang}, which is not lowered when its replicas are "
                "Divided, so a member that gets fewer refuses it.",
                "Keep it in one cluster with a spread constraint of maxGroups 1.",
            )
        if counts[1:]:
            message = f"{job} has {len(counts)} tasks, and only the first counts against its queue."
            yield warning(selector, message, "Put the largest task first, or use one task.")
