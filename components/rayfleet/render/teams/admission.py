"""The ValidatingAdmissionPolicy that holds a team's namespace to its limits.

Workloads are judged as they are submitted, so that their author reads the refusal. Pods and
PodGroups are judged too, whoever makes them, since they are what the scheduler acts on.
`checks/rules/teams/` says the same before a deploy, and a test holds the two together.
"""

import json
from collections.abc import Sequence

from rayfleet.conventions.labels import (
    NAMESPACE_NAME_LABEL,
    PREEMPTABLE,
    QUEUE_ANNOTATION,
    QUEUE_LABEL,
    RAY_PRIORITY_LABEL,
    TEAM_LABEL,
)
from rayfleet.render.bundle import Data
from rayfleet.render.kueue.admission import Admission
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.teams import names
from rayfleet.render.teams.kueue import required_local_queues, through_kueue
from rayfleet.spec.teams.team import TeamSpec

_API = "admissionregistration.k8s.io/v1"
_JUDGED = {
    "": ["pods"],
    "apps": ["daemonsets", "deployments", "statefulsets"],
    "batch": ["cronjobs", "jobs"],
    "batch.volcano.sh": ["cronjobs", "jobs"],
    "ray.io": ["rayclusters", "raycronjobs", "rayjobs", "rayservices"],
    "scheduling.volcano.sh": ["podgroups"],
}


def _entry(of: str, section: str, key: str) -> str:
    """CEL for a label or an annotation, as an optional."""
    return f"{of}.?metadata.?{section}[?'{key}']"


def _marks(of: str) -> str:
    """CEL for the values of the label and the annotation that can forbid eviction."""
    entries = (_entry(of, section, PREEMPTABLE) for section in ("annotations", "labels"))
    return "[" + ", ".join(f"{entry}.orValue('true')" for entry in entries) + "]"


def _containers(template: str) -> str:
    return (
        f"({template}.?spec.?containers.orValue([]) + {template}.?spec.?initContainers.orValue([]))"
    )


# Objects from before the team had these limits can still be scheduled, finish and be deleted.
_IS_NEW_OR_EDITED = (
    "oldObject == null || (request.resource.resource == 'pods'"
    f" ? {_marks('dyn(object)')} != {_marks('dyn(oldObject)')}"
    " : !has(object.metadata.deletionTimestamp) && (dyn(object).?spec != dyn(oldObject).?spec"
    " || object.metadata.?labels != oldObject.metadata.?labels"
    f" || {_marks('dyn(object)')} != {_marks('dyn(oldObject)')}))"
)

_RAY_QUEUE = _entry("$it", "labels", QUEUE_LABEL)
_VARIABLES = {
    "it": "dyn(object)",
    "resource": "request.resource.resource",
    "ray": "request.resource.group == 'ray.io'",
    "volcano": "request.resource.group == 'batch.volcano.sh'",
    "given": "dyn($it.?spec.orValue({}))",
    "spec": "dyn($resource == 'raycronjobs' ? $given.?jobTemplate.orValue({})"
    " : $resource == 'cronjobs' ? $given.?jobTemplate.?spec.orValue({}) : $given)",
    "cluster": "dyn($resource == 'rayclusters' ? $spec : $resource == 'rayservices'"
    " ? $spec.?rayClusterConfig.orValue({}) : $spec.?rayClusterSpec.orValue({}))",
    "holders": "dyn($ray ? [$cluster.?headGroupSpec.orValue({})]"
    " + $cluster.?workerGroupSpecs.orValue([]) : $volcano ? $spec.?tasks.orValue([]) : [$spec])",
    "templates": "dyn($resource == 'pods' ? [$it] : $holders.map(h, h.?template.orValue({}))"
    " + [$spec.?submitterPodTemplate.orValue({})])",
    "gpuTemplates": f"dyn($templates.filter(t, {_containers('t')}.exists(c,"
    " [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,"
    f" amounts.exists(k, k.matches('{names.ACCELERATOR}') && string(amounts[k]) != '0')))))",
    "scheduled": "$resource == 'raycronjobs'"
    f" || {_entry('$it', 'labels', names.SCHEDULED_BY_LABEL)}.hasValue()",
    "queues": f"dyn($ray ? [{_RAY_QUEUE}.orValue($scheduled ? $ownQueues[0] : '')]"
    " : $volcano || $resource == 'podgroups' ? [$spec.?queue.orValue('')]"
    f" : $templates.map(t, {_entry('t', 'annotations', QUEUE_ANNOTATION)}"
    ".orValue($ownQueues[0])))",
    "foreignQueues": "dyn($queues.map(q, q == '' ? 'default' : q).filter(q, !(q in $ownQueues)))",
    "foreignClasses": "dyn(($templates.map(t, t.?spec.?priorityClassName.orValue(''))"
    f" + [$ray ? {_entry('$it', 'labels', RAY_PRIORITY_LABEL)}.orValue('')"
    " : $spec.?priorityClassName.orValue('')]).filter(c, c != '' && !(c in $ownClasses)))",
    # KubeRay gives its pods their scheduler, and a Volcano Job its tasks.
    "usualScheduler": "dyn($ray ? 'volcano' : !$volcano ? 'default-scheduler'"
    " : $spec.?schedulerName.orValue('') == '' ? 'volcano' : $spec.schedulerName)",
}


def admission_policy(
    team: str, spec: TeamSpec, *, places: bool = False, kueue: Admission | None = None
) -> list[Data]:
    """The policy and its binding. Set `places` on Karmada's control plane."""
    limits = {
        "ownQueues": json.dumps(spec.queues),
        "ownClasses": f"dyn({json.dumps(sorted(spec.priority_classes))})",
    }
    judged = _JUDGED | ({"policy.karmada.io": ["propagationpolicies"]} if places else {})
    has_volcano, local = kueue is None or kueue.with_volcano, required_local_queues(spec, kueue)
    validations = [
        *(_own_queues(team, spec) if has_volcano else ()),
        _own_classes(team, spec),
        *_no_bypass(team, has_volcano),
        *([_validation(*through_kueue(team, local, has_volcano))] if local else ()),
        *([_placement(team)] if places else ()),
    ]
    policy = {
        "matchConstraints": _matching(judged, ["CREATE", "UPDATE"]),
        "matchConditions": [{"name": "new-or-edited", "expression": _IS_NEW_OR_EDITED}],
        "variables": [{"name": k, "expression": _cel(v)} for k, v in (limits | _VARIABLES).items()],
        "validations": validations,
    }
    # The rules read the limits from these.
    annotations = {
        names.NAMESPACE_ANNOTATION: spec.namespace_of(team),
        names.QUEUES_ANNOTATION: ",".join(spec.queues),
        names.PRIORITY_CLASSES_ANNOTATION: ",".join(sorted(spec.priority_classes)),
        **({names.LOCAL_QUEUES_ANNOTATION: ",".join(local)} if local else {}),
        **({} if has_volcano else {names.WITHOUT_VOLCANO_ANNOTATION: "true"}),
    }
    return _bound(names.cluster_wide_name(team), team, spec, policy, annotations)


def boundary_guard(team: str, spec: TeamSpec) -> list[Data]:
    """A policy that protects the team's NetworkPolicy from its members.

    They may write other NetworkPolicies, and RBAC cannot exclude one by name.
    """
    matching = _matching({"networking.k8s.io": ["networkpolicies"]}, ["UPDATE", "DELETE"])
    validation = _validation(
        f"oldObject.metadata.name != '{names.NAMESPACED_NAME}' || authorizer.group('')"
        ".resource('namespaces').name(request.namespace).check('delete').allowed()",
        f"This NetworkPolicy is the boundary of team {team}. Change it under "
        f"rayfleet:teams.{team}.network in the platform's stack.",
    )
    policy = {"matchConstraints": matching, "validations": [validation]}
    return _bound(f"{names.cluster_wide_name(team)}.boundary", team, spec, policy, {})


def _own_queues(team: str, spec: TeamSpec) -> list[Data]:
    queues = ", ".join(spec.queues)
    where = (
        f"($ray ? 'the label {QUEUE_LABEL}' : $volcano || $resource == 'podgroups'"
        f" ? 'the field queue' : 'the annotation {QUEUE_ANNOTATION}')"
    )
    return [
        _validation(
            "size($foreignQueues) == 0",
            f"Team {team} may use only its own queues: {queues}.",
            f"'Team {team} may not use the queue ' + string($foreignQueues[0]) + '. Set ' + {where}"
            f" + ' to one of its own: {queues}.'",
        ),
        _validation(
            "$resource != 'raycronjobs' || size($foreignQueues) > 0 || $queues[0] == $ownQueues[0]",
            f"KubeRay passes no queue to scheduled runs, so those of team {team} go to its first, "
            f"{spec.queues[0]}. Remove the label {QUEUE_LABEL}.",
        ),
    ]


def _own_classes(team: str, spec: TeamSpec) -> Data:
    classes = ", ".join(sorted(spec.priority_classes)) or "none"
    return _validation(
        "size($foreignClasses) == 0",
        f"Team {team} may use only its own priority classes: {classes}.",
        f"'Team {team} may not use the priority class ' + string($foreignClasses[0])"
        f" + '. Its own: {classes}.'",
    )


def _no_bypass(team: str, has_volcano: bool) -> list[Data]:
    through = f"Team {team} gets GPUs only through its {'Volcano ' * has_volcano}queues."
    scheduler = _validation(
        "$gpuTemplates.all(t, (t.?spec.?schedulerName.orValue('') == '' ? $usualScheduler"
        " : t.spec.schedulerName) == 'volcano')",
        f"{through} Set schedulerName: volcano on pods that ask for one.",
    )
    return [
        *([scheduler] if has_volcano else ()),
        _validation(
            "($resource == 'pods' && oldObject != null)"
            " || $templates.all(t, t.?spec.?nodeName.orValue('') == '')",
            f"{through} nodeName skips the scheduler: use a nodeSelector.",
        ),
        _validation(
            "$templates.all(t, size(t.?spec.?resourceClaims.orValue([])) == 0)",
            f"{through} They do not count resourceClaims: ask under resources.limits.",
        ),
        _validation(
            f"$templates.all(t, {_containers('t')}.all(c, c.?env.orValue([]).all(e,"
            f" e.?name.orValue('') != '{names.VISIBLE_DEVICES}' || (!has(e.valueFrom)"
            f" && e.?value.orValue('') in {json.dumps(names.NO_DEVICES)}))))",
            f"{through} {names.VISIBLE_DEVICES} opens GPUs that the pod was not given: remove it.",
        ),
        _validation(
            f"$gpuTemplates.all(t, ({_marks('t')} + ($volcano ? {_marks('$it')}"
            f" + {_marks('$given.?jobTemplate.orValue({})')} : []))"
            ".all(mark, mark == 'true'))",
            f"Team {team} must be able to give back GPUs that it borrows. Remove "
            f"{PREEMPTABLE} from pods that ask for one.",
        ),
    ]


def _placement(team: str) -> Data:
    return _validation(
        "$resource != 'propagationpolicies' || $spec.?resourceSelectors.orValue([]).all(s,"
        f" s.kind in {json.dumps(names.PLACEABLE_KINDS)})",
        f"Team {team} may send only these kinds to members: {', '.join(names.PLACEABLE_KINDS)}.",
    )


def _cel(text: str) -> str:
    """Expands `$name` to `variables.name`."""
    return text.replace("$", "variables.")


def _validation(expression: str, message: str, detailed: str | None = None) -> Data:
    details = {"messageExpression": _cel(detailed)} if detailed else {}
    return {"expression": _cel(expression), "message": message, **details, "reason": "Forbidden"}


def _matching(resources: dict[str, list[str]], operations: Sequence[str]) -> Data:
    # With the API server's defaults: it treats this as one value, which a refresh would change.
    return {
        "matchPolicy": "Equivalent",
        "resourceRules": [
            {
                "apiGroups": [group],
                "apiVersions": ["*"],
                "operations": list(operations),
                "resources": list(plurals),
                "scope": "Namespaced",
            }
            for group, plurals in resources.items()
        ],
    }


def _bound(name: str, team: str, spec: TeamSpec, policy: Data, annotations: Data) -> list[Data]:
    namespace = {"matchLabels": {NAMESPACE_NAME_LABEL: spec.namespace_of(team)}}
    binding = {
        "policyName": name,
        "validationActions": ["Deny"],
        "matchResources": {"matchPolicy": "Equivalent", "namespaceSelector": namespace},
    }
    labels = {TEAM_LABEL: team}
    return [
        kubernetes_object(
            _API,
            "ValidatingAdmissionPolicy",
            name,
            labels=labels,
            annotations=annotations,
            spec={"failurePolicy": "Fail", **policy},
        ),
        kubernetes_object(
            _API, "ValidatingAdmissionPolicyBinding", name, labels=labels, spec=binding
        ),
    ]
