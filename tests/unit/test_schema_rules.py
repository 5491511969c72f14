import re

import pytest
import yaml

from rayfleet.checks.model.schema.shapes import shape_of
from rayfleet.checks.subjects import object_subject
from rayfleet.render.late import Late
from rayfleet.versions import KUBERAY_CHART
from tests.support.rules import (
    SHARED,
    as_yaml,
    findings_for,
    findings_in,
    needs_shared,
    ray_cluster,
)
from tests.support.stacks import ROOT

WORKER = {"groupName": "gpu", "template": {"spec": {"containers": [{"name": "w", "image": "i"}]}}}


def with_worker(**fields):
    return ray_cluster({"workerGroupSpecs": [WORKER | fields]})


def limits(**amounts):
    return {"resources": {"limits": amounts}}


def plain(api_version, kind, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, **fields}


def pod(**container):
    return plain("v1", "Pod", spec={"containers": [{"name": "a", **container}]})


@pytest.mark.parametrize(
    ("body", "rule", "words"),
    [
        (with_worker(nodeSelector={}), "unknown-field", "down to template.spec."),
        (with_worker(maxReplica=3), "unknown-field", "Did you mean 'maxReplicas'?"),
        (with_worker(num_of_hosts=3), "unknown-field", "Did you mean 'numOfHosts'?"),
        (with_worker(enableInTreeAutoscaling=True), "unknown-field", "up to spec."),
        (
            ray_cluster(container={"tolerations": []}),
            "unknown-field",
            "up to spec.headGroupSpec.template.spec.",
        ),
        (ray_cluster(container={"limits": {}}), "unknown-field", "down to resources"),
        (ray_cluster(lables={}), "unknown-field", "Did you mean 'labels'?"),
        (plain("v1", "Service", spec={"zzz": 1}), "unknown-field", "Allowed: "),
        (with_worker(replicas="2"), "wrong-type", "without quotes"),
        (with_worker(rayStartParams={"num-gpus": 1}), "wrong-type", "Put it in quotes"),
        (ray_cluster({"workerGroupSpecs": WORKER}), "wrong-type", "dash"),
        (ray_cluster({"workerGroupSpecs": [None]}), "wrong-type", "is empty"),
        (ray_cluster(container=limits(cpu=0.5)), "wrong-type", 'Write "0.5"'),
        (ray_cluster(container=limits(memory="16GB")), "bad-quantity", "Write 16Gi"),
        (ray_cluster(container={"imagePullPolicy": "always"}), "invalid-value", "'Always'"),
        (ray_cluster({"authOptions": {"mode": "Token"}}), "invalid-value", "'token'"),
        (with_worker(maxReplicas=2**31), "invalid-value", "32 bits"),
        (
            plain("scheduling.volcano.sh/v1beta1", "Queue", spec={"weight": -1}),
            "invalid-value",
            "-1",
        ),
        (ray_cluster({"workerGroupSpecs": [{"groupName": "a"}]}), "missing-field", "'template'"),
        (pod() | {"metadata": {}}, "missing-name", "no name"),
        (plain("ray.io/v2", "RayJob"), "unknown-kind", "Write ray.io/v1."),
        (plain("ray.ie/v1", "RayJob"), "unknown-kind", "Write ray.io/v1."),
        (plain("Kueue.x-k8s.io/v1beta2", "Cohort"), "unknown-kind", "kueue.x-k8s.io/v1beta2"),
        (plain("batch/v1", "Jb"), "unknown-kind", "Did you mean 'Job'?"),
        (plain("ray.io/v1", "Rayjob"), "unknown-kind", "Did you mean 'RayJob'?"),
        (plain("batch.volcano.sh/v1alpha1", "Queue"), "unknown-kind", "scheduling.volcano.sh"),
        (plain("extensions/v1beta1", "Ingress"), "unknown-kind", "networking.k8s.io/v1."),
        (plain("batch/v1beta1", "CronJob"), "unknown-kind", "Write batch/v1."),
        ({"kind": "Pod", "metadata": {"name": "a"}}, "unknown-kind", "no apiVersion"),
        (plain("ray.io/v1alpha1", "RayJob"), "deprecated-version", "ray.io/v1."),
    ],
)
def test_a_fault_gets_one_finding_that_says_what_to_write(body, rule, words):
    (finding,) = findings_for(as_yaml(body), "schema/")
    assert finding.rule == f"schema/{rule}"
    assert words in f"{finding.message} {finding.fix}"


@pytest.mark.parametrize(
    "body",
    [
        with_worker(replicas=2.0, rayStartParams=None),
        ray_cluster(container=limits(cpu="0.5", memory=1024)),
        ray_cluster(creationTimestamp=None, managedFields=[{"x": 1}]) | {"status": {"new": 1}},
        pod(imagePullPolicy="", **limits(cpu=0.5)),
        plain("serving.knative.dev/v1", "Service", spec={"anything": 1}),
        plain("azmonitoring.coreos.com/v1", "PodMonitor"),
        plain("v1", "LimitRange", spec={}),
        plain("postgresql.cnpg.io/v1", "Cluster"),
        plain("apiregistration.k8s.io/v1", "APIService"),
        plain("v1", "ConfigMap") | {"metadata": {"generateName": "a-"}},
    ],
)
def test_valid_and_foreign_objects_pass(body):
    assert findings_for(as_yaml(body), "schema/") == []


def test_a_misspelt_required_field_is_one_mistake():
    body = ray_cluster({"workerGroupSpecs": [{"groupName": "a", "templte": {}}]})
    assert [f.rule for f in findings_for(as_yaml(body), "schema/")] == ["schema/unknown-field"]


def test_a_wrong_type_does_not_repeat_the_value():
    (finding,) = findings_for(as_yaml(pod(env=[{"name": "PIN", "value": 918273}])), "schema/")
    assert "918273" not in str(finding)


def test_late_values_fit_every_type():
    subject = object_subject(with_worker(replicas=Late(), template=Late()), lambda _: None)
    assert findings_in([subject], "schema/") == []


def test_a_patch_may_lack_fields_but_not_misspell_them():
    body = plain("apps/v1", "Deployment", spec={"replica": 2, "$patch": "merge"})
    findings = findings_in([object_subject(body, lambda _: None, partial=True)])
    assert [(f.rule, f.path) for f in findings] == [("schema/unknown-field", "spec.replica")]


@pytest.mark.parametrize(
    ("program", "module"),
    [
        ("kuberay", "github.com/ray-project/kuberay/ray-operator"),
        ("volcano", "volcano.sh/apis"),
        ("kueue", "sigs.k8s.io/kueue"),
        ("karpenter", "sigs.k8s.io/karpenter"),
    ],
)
def test_the_table_comes_from_the_versions_that_the_sandbox_runs(program, module):
    def version_in(folder):
        return re.search(rf"{module} (v\S+)", (ROOT / folder / "go.mod").read_text())[1]

    pinned = version_in("tools/schema_table")
    assert pinned == version_in(f"components/rayfleet/sandbox/programs/{program}")
    assert program != "kuberay" or pinned == f"v{KUBERAY_CHART.version}"


def differences(schema, shape, path):
    """Where the table is stricter than a CRD."""
    if shape.type == "struct" and "properties" in schema:
        for key, inner in schema["properties"].items():
            if key in shape.fields:
                yield from differences(inner, shape.fields[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is unknown"
        for key in set(shape.required) - set(schema.get("required", ())):
            yield f"{path}.{key} is required"
    elif shape.item:
        if shape.constraints.get("mapKeys") and not path.endswith("ownerReferences"):
            keys = schema.get("x-kubernetes-list-map-keys")
            yield from [f"{path} has the keys {keys}"] * (keys != shape.constraints["mapKeys"])
        inner = schema.get("items") or schema["additionalProperties"]
        yield from differences(inner, shape.item, f"{path}[]")
    elif refused := set(schema.get("enum", ())) - set(
        shape.constraints.get("enum", schema.get("enum", ()))
    ):
        yield f"{path} refuses {refused}"


@needs_shared
@pytest.mark.parametrize(
    "project", ["kuberay", "volcano", "kueue", "karpenter", "karmada", "prometheus"]
)
def test_the_table_accepts_what_the_released_crds_accept(project):
    found, compared = set(), 0
    for file in (SHARED / "upstream" / project / "crds").glob("*.yaml"):
        crd = yaml.load(file.read_bytes(), yaml.CBaseLoader)["spec"]
        is_others = project != "kueue" and "x-k8s" in crd["group"]
        for version in () if is_others or "overlays" in file.name else crd["versions"]:
            kind = crd["names"]["kind"]
            shape = shape_of(f"{crd['group']}/{version['name']}", kind)
            found.update(differences(version["schema"]["openAPIV3Schema"], shape, kind))
            compared += 1
    assert compared
    assert sorted(found) == []


def test_python_can_read_every_pattern_of_the_table():
    table = (ROOT / "components/rayfleet/checks/model/schema/table.json").read_text()
    patterns = re.findall(r'"pattern":("(?:[^"\\]|\\.)*")', table)

    assert [re.compile(yaml.safe_load(pattern)) for pattern in patterns]
