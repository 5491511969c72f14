"""Tables of faults: each row is an input that a rule must report, and the edit that mends it."""

from dataclasses import dataclass

from rayfleet.checks.catalogue import catalogue
from rayfleet.checks.field import Field
from rayfleet.checks.scope import HELM_RELEASE, Subject
from tests.support.rules import findings_in, subjects_for


@dataclass(frozen=True)
class Row:
    rule: str
    severity: str
    words: str
    """What the message or its fix must say."""
    text: str
    """YAML in which `«wrong|right»` marks each difference between the fault and its near miss."""

    def __str__(self):
        return f"{self.rule}:{self.words}"

    def variant(self, side):
        first, *rest = self.text.split("«")
        parts = (part.split("»") for part in rest)
        return first + "".join(choice.split("|")[side] + after for choice, after in parts)

    @property
    def bad(self):
        return self.variant(0)

    @property
    def good(self):
        return self.variant(1)


def rows(subject, *table):
    return [Row(f"{subject}/{rule}", *rest[:2], "\n---\n".join(rest[2:])) for rule, *rest in table]


def obj(version, kind, name, body="", meta="", namespace="ml"):
    metadata = ", ".join(
        filter(None, [f"name: {name}", namespace and f"namespace: {namespace}", meta])
    )
    return f"{{apiVersion: {version}, kind: {kind}, metadata: {{{metadata}}}, {body}}}"


def release(chart, values, version="v1.0.0", namespace="system", name="main"):
    body = f"chart: {chart}, version: {version}, values: {{{values}}}"
    return obj("helm.sh/v1", "Release", name, body, namespace=namespace)


def template(container="", spec="", labels="app: web"):
    extra = f", {container}" if container else ""
    return (
        f"{{metadata: {{labels: {{{labels}}}}}, "
        f"spec: {{containers: [{{name: main, image: 'example.com/app:1'{extra}}}], {spec}}}}}"
    )


def deployment(container="", spec="", name="web", meta="", namespace="ml"):
    body = f"selector: {{matchLabels: {{app: web}}}}, template: {template(container, spec)}"
    return obj("apps/v1", "Deployment", name, f"spec: {{replicas: 2, {body}}}", meta, namespace)


def ray_cluster(container="", spec="", kind="RayCluster", head="", settings=""):
    worker = f"{{groupName: gpu, replicas: 2, template: {template(container, spec)}}}"
    body = (
        f"headGroupSpec: {{template: {template(head)}}}, workerGroupSpecs: [{worker}], {settings}"
    )
    key = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}.get(kind)
    return obj(
        "ray.io/v1", kind, "train", f"spec: {{{key}: {{{body}}}}}" if key else f"spec: {{{body}}}"
    )


def volcano_job(container="", settings="", tasks=""):
    task = f"{{name: worker, replicas: 2, template: {template(container)}}}"
    body = f"spec: {{tasks: [{task}, {tasks}], {settings}}}"
    return obj("batch.volcano.sh/v1alpha1", "Job", "train", body)


def node(name="gpu-1", labels="", taints="", gpus=4):
    body = f"spec: {{taints: [{taints}]}}, status: {{allocatable: {{nvidia.com/gpu: {gpus}}}}}"
    return obj("v1", "Node", name, body, f"labels: {{{labels}}}", namespace="")


def subjects(text):
    """A `helm.sh/Release` document stands for a chart release."""
    return [
        Subject(each.kind, each.name, each.namespace, Field(_release_body(each.body.raw)))
        if each.kind == HELM_RELEASE
        else each
        for each in subjects_for(f"---\n{text}")
    ]


def _release_body(document):
    return {key: document[key] for key in ("chart", "version", "values")}


def assert_fires_only_on_the_fault(row):
    assert row.rule in catalogue()
    found = findings_in(subjects(row.bad), row.rule)
    assert [
        f for f in found if f.severity == row.severity and row.words in f"{f.message} {f.fix}"
    ], found
    assert findings_in(subjects(row.good), row.rule) == []


def assert_covers(subject, table, tested_elsewhere=()):
    ours = {id for id in catalogue() if id.startswith(f"{subject}/")}
    assert {row.rule for row in table} | set(tested_elsewhere) == ours
