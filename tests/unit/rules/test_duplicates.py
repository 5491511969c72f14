"""One fault gives one finding, and a waiver of any rule that sees it keeps working."""

import pytest

from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.review import Review
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope
from rayfleet.checks.waivers import Waiver
from rayfleet.finding import Severity
from rayfleet.spec.waiver import CheckSettingsSpec
from tests.support import fault_table as table

GENERAL, SPECIFIC = "kubernetes/host-network-without-cluster-dns", "ray/host-network-without-dns"
ON_HOST = table.ray_cluster(spec="hostNetwork: true")
SELECTOR = "spec: {selector: {ray.io/cluster: train}, ports: [{port: 80}]}"
MISSED_JOB = (
    table.ray_cluster(kind="RayJob") + "\n---\n" + table.obj("v1", "Service", "s", SELECTOR)
)
TERM = "{nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Equal, values: [b]}]}]}"
AFFINITY = f"affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {TERM}}}}}"
EXPORTER = f"spec: {{selector: {{matchLabels: {{app: web}}}}, template: {table.template()}}}"
INVALID, COMBINATION = "schema/invalid-value", "schema/invalid-combination"
NO_VALUES = "{topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: In}]}}"
APART = (
    f"affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{NO_VALUES}]}}}}"
)
TWICE = "{coveredResources: [cpu], flavors: [&a {name: a, resources: [{name: cpu}]}, *a]}"
VLLM = (
    "{spec: {containers: [{name: a, image: vllm/vllm-openai, args: [m, -tp, '2'],"
    " resources: {limits: {nvidia.com/gpu: 2}}}]}}"
)
PAIRS = {
    ("llm/shared-memory-too-small", "volcano/shared-memory-too-small"): table.volcano_job(
        tasks=f"{{name: a, replicas: 1, template: {VLLM}}}"
    ),
    (GENERAL, SPECIFIC): ON_HOST,
    ("kubernetes/service-selects-nothing", "ray/service-misses-cluster"): MISSED_JOB,
    ("gpu/daemon-set-lands-nowhere", "gpu/agent-misses-gpu-nodes"): (
        table.obj("apps/v1", "DaemonSet", "node-exporter", EXPORTER)
        + "\n---\n"
        + table.node(taints="{key: nvidia.com/gpu, effect: NoSchedule}")
    ),
    (INVALID, "kubernetes/invalid-affinity"): table.ray_cluster(spec=AFFINITY),
    (INVALID, "kubernetes/invalid-toleration"): table.ray_cluster(
        spec="tolerations: [{key: a, effect: Noschedule}]"
    ),
    (INVALID, "kubernetes/invalid-container-name"): table.ray_cluster(
        spec="initContainers: [{name: a, image: b}, {name: a, image: b}]"
    ),
    (INVALID, "kubernetes/invalid-mount"): table.ray_cluster(
        "volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a}]"
    ),
    (INVALID, "kubernetes/invalid-volume"): table.ray_cluster(
        spec="volumes: [{name: a}, {name: a}]"
    ),
    ("kubernetes/env-order", INVALID): table.ray_cluster("env: [{name: A}, {name: A}]"),
    (INVALID, "kueue/invalid-quota"): table.obj(
        "kueue.x-k8s.io/v1beta2", "Cohort", "a", f"spec: {{resourceGroups: [{TWICE}]}}"
    ),
    (COMBINATION, "kubernetes/invalid-affinity"): table.ray_cluster(spec=APART),
    (COMBINATION, "kubernetes/invalid-env"): table.ray_cluster(
        "env: [{name: A, valueFrom: {secretKeyRef: &a {name: a, key: a}, configMapKeyRef: *a}}]"
    ),
    (INVALID, "volcano/invalid-task"): table.volcano_job(
        tasks=f"{{name: my_worker, replicas: 1, template: {table.template()}}}"
    ),
    (INVALID, "volcano/invalid-hypernode"): table.obj(
        "topology.volcano.sh/v1alpha1", "HyperNode", "a", "spec: {tier: 1, members: []}"
    ),
}


def reviewed(text, ids, waived=(), enforce=()):
    """The findings of the rules `ids`, and what the audit says of the waivers."""
    review = Review(settings=CheckSettingsSpec(enforce=list(enforce)))
    waivers = [Waiver(rule, "*", "It is meant.", rule) for rule in waived]
    found = review.judge(Scope(table.subjects(text)), waivers)
    return [(f.rule, f.severity) for _, f in found if f.rule in ids], review.audit(waivers)


def test_every_declared_pair_has_a_case():
    declared = {(rule.id, other) for rule in catalogue().values() for other in rule.superseded_by}
    # Only a stack has a platform, so that pair's case is among the fit rules' tests.
    assert declared == {*PAIRS, ("fit/platform-exceeds-nodes", "karmada/replica-count")}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair[1])
def test_both_rules_see_the_fault_and_one_reports_it(pair):
    rules = [catalogue()[rule] for rule in pair]
    assert {f.rule for _, f in run_rules(Scope(table.subjects(PAIRS[pair])), rules)} == set(pair)
    assert [rule for rule, _ in reviewed(PAIRS[pair], pair)[0]] == [pair[1]]
    assert reviewed(PAIRS[pair], pair, waived=pair) == ([], [])


@pytest.mark.parametrize("rule", [GENERAL, SPECIFIC])
def test_either_id_waives_it_and_enforces_it(rule):
    assert reviewed(ON_HOST, (GENERAL, SPECIFIC), waived=[rule]) == ([], [])
    assert reviewed(ON_HOST, (GENERAL, SPECIFIC), enforce=[rule])[0] == [(rule, Severity.ERROR)]


def test_the_waiver_of_a_warning_does_not_silence_an_error():
    ids = ("kubernetes/service-selects-nothing", "ray/service-misses-cluster")
    assert reviewed(MISSED_JOB, ids, waived=ids[:1]) == ([(ids[1], Severity.ERROR)], [])


def test_the_general_rule_still_reports_what_the_specific_one_does_not():
    text = table.ray_cluster(spec="tolerations: [{key: a, effect: Noschedule}], dnsPolicy: Nil")
    assert sorted(reviewed(text, (INVALID, "kubernetes/invalid-toleration"))[0]) == [
        ("kubernetes/invalid-toleration", Severity.ERROR),
        (INVALID, Severity.ERROR),
    ]
