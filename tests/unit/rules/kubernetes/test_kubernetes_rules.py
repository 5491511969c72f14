# ruff: noqa: E501 (a row holds each piece of YAML on one line)
import pytest

from tests.support.fault_table import (
    assert_covers,
    assert_fires_only_on_the_fault,
    deployment,
    obj,
    ray_cluster,
    rows,
    subjects,
    template,
    volcano_job,
)
from tests.support.faults.any_pod import KUBERNETES_FAULTS
from tests.support.faults.tables import covered_in
from tests.support.pod_faults import POD_FAULTS
from tests.support.rules import findings_in


def service(spec, name="web", namespace="ml"):
    return obj("v1", "Service", name, f"spec: {{{spec}}}", namespace=namespace)


def claim(mode):
    return obj("v1", "PersistentVolumeClaim", "data", f"spec: {{accessModes: [{mode}]}}")


def limits(text):
    return ray_cluster(f"resources: {{limits: {{{text}}}}}")


def autoscaler(target="apiVersion: apps/v1, kind: Deployment, name: web", spec=""):
    body = f"spec: {{scaleTargetRef: {{{target}}}, maxReplicas: 9, {spec}}}"
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", "web", body)


def budget(limit):
    body = f"spec: {{selector: {{matchLabels: {{app: web}}}}, {limit}}}"
    return obj("policy/v1", "PodDisruptionBudget", "web", body)


def priority(name, body):
    return obj("scheduling.k8s.io/v1", "PriorityClass", name, body, namespace="")


def disks(driver):
    return obj(
        "storage.k8s.io/v1", "StorageClass", "standard", f"provisioner: {driver}", namespace=""
    )


def role(groups, resources):
    return obj(RBAC, "Role", "a", f"rules: [{{apiGroups: [{groups}], resources: [{resources}]}}]")


def bound(asked):
    offered = "capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], storageClassName: nfs"
    return (
        obj("v1", "PersistentVolume", "v", f"spec: {{{offered}}}", namespace=""),
        obj("v1", "PersistentVolumeClaim", "a", f"spec: {{volumeName: v, {asked}}}"),
    )


RBAC = "rbac.authorization.k8s.io/v1"
ONE_ITEM = "command: [echo ready]"
PULLED = "imagePullSecrets: [{name: hf}]"
SECRET = obj("v1", "Secret", "hf", "stringData: {token: x}")
CLAIMED = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
KEY = "env: [{name: A, valueFrom: {secretKeyRef: {name: hf, %s}}}]"
BACKEND = "spec: {defaultBackend: {service: {name: web, port: {number: «8000|80»}}}}"

FAULTS = POD_FAULTS + rows(
    "kubernetes",
    (
        "misspelt-reference",
        "warning",
        "Did you mean 'trainer'?",
        obj("v1", "ServiceAccount", "trainer"),
        ray_cluster(spec="serviceAccountName: «traner|trainer»"),
    ),
    (
        "misspelt-reference",
        "warning",
        "PriorityClass 'urgnet'",
        priority("urgent", "value: 9"),
        deployment(spec="priorityClassName: urgnet"),
        deployment(spec="priorityClassName: «other|urgent»", name="second"),
    ),
    ("invalid-name", "warning", "starts with a digit", service("ports: [{port: 1}]", "«1|a»b")),
    (
        "request-above-limit",
        "error",
        "cpu 2",
        ray_cluster(
            settings="autoscalerOptions: {resources: {requests: {cpu: «2|1»}, limits: {cpu: 1}}}"
        ),
    ),
    (
        "non-root-as-root",
        "error",
        "runAsUser 0",
        ray_cluster(
            "securityContext: {runAsUser: «0|1000»}", "securityContext: {runAsNonRoot: true}"
        ),
    ),
    ("command-expects-shell", "error", "spaces and all", volcano_job("command: [python«|,» a.py]")),
    (
        "command-expects-shell",
        "warning",
        "just 'python'",
        deployment("command: [sh, -c], args: [python«,|» a.py]"),
    ),
    (
        "command-expects-shell",
        "warning",
        "text $RANK",
        volcano_job("command: [python, '--rank=$«{RANK}|(RANK)»']"),
    ),
    (
        "command-expects-shell",
        "error",
        "taken whole",
        f"«{deployment(ONE_ITEM)}|{ray_cluster(ONE_ITEM)}»",
    ),
    (
        "init-container-never-ends",
        "error",
        "'logs' never ends",
        ray_cluster(
            spec="initContainers: [{name: logs, command: [sh, -c, tail -f /log]«|, restartPolicy: Always»}]"
        ),
    ),
    (
        "pull-secret-wrong-type",
        "warning",
        "is ignored",
        obj("v1", "Secret", "hf", "type: «Opaque|kubernetes.io/dockerconfigjson»"),
        deployment(spec=PULLED),
    ),
    (
        "pull-secret-on-some-pods",
        "warning",
        "pull example.com/app with a secret",
        volcano_job(tasks=f"{{name: master, template: {template(spec=f'«{PULLED}|»')}}}"),
    ),
    (
        "pull-secret-on-some-pods",
        "warning",
        "default submitter",
        obj(
            "ray.io/v1",
            "RayJob",
            "a",
            f"spec: {{«|submissionMode: HTTPMode, »rayClusterSpec: {{headGroupSpec: {{template: {template(spec=PULLED)}}}}}}}",
        ),
    ),
    ("role-grants-nothing", "warning", "group ray.io", role("«''|ray.io»", "rayjobs/status")),
    (
        "role-grants-nothing",
        "warning",
        "Write rayclusters",
        role("'*'", "«RayCluster|rayclusters»"),
    ),
    (
        "binding-misses-account",
        "warning",
        "not in default",
        obj("v1", "ServiceAccount", "a"),
        obj(
            RBAC,
            "RoleBinding",
            "a",
            "subjects: [{kind: ServiceAccount, name: a«, namespace: default|»}]",
        ),
    ),
    ("claim-never-binds", "error", "only 1Gi", *bound("resources: {requests: {storage: «2|1»Gi}}")),
    (
        "claim-never-binds",
        "error",
        "lacks ReadOnlyMany",
        *bound("accessModes: [Read«Only|Write»Many]"),
    ),
    ("claim-never-binds", "error", "class 'nfs'", *bound("storageClassName: «''|nfs»")),
    (
        "sub-path-missing",
        "warning",
        "Did you mean 'token'",
        SECRET,
        ray_cluster(
            "volumeMounts: [{name: a, mountPath: /a, subPath: token«s|»}]",
            "volumes: [{name: a, secret: {secretName: hf}}]",
        ),
    ),
    (
        "service-port-undeclared",
        "warning",
        "declares 9000",
        deployment("ports: [{containerPort: 9000}]"),
        service("selector: {app: web}, ports: [{port: 80«|, targetPort: 9000»}]"),
    ),
    (
        "node-port-out-of-range",
        "warning",
        "8265",
        service("ports: [{port: 1, nodePort: «8265|32767»}]"),
    ),
    ("invalid-priority", "error", "at most 1000000000", priority("a", "value: 100000000«1|0»")),
    (
        "second-default-priority",
        "error",
        "'a' is the global default",
        priority("a", "globalDefault: true"),
        priority("b", "globalDefault: «true|false»"),
    ),
    (
        "misspelt-class",
        "warning",
        "Did you mean 'nvidia'",
        obj("node.k8s.io/v1", "RuntimeClass", "nvidia", namespace=""),
        ray_cluster(spec="runtimeClassName: «nvida|gvisor»"),
    ),
    (
        "misspelt-class",
        "warning",
        "Did you mean 'standard'",
        disks("a"),
        volcano_job(settings="volumes: [{volumeClaim: {storageClassName: standar«t|d»}}]"),
    ),
    (
        "disk-cannot-be-shared",
        "error",
        "refuses ReadWriteMany",
        disks("«ebs|efs».csi.aws.com"),
        obj(
            "v1",
            "PersistentVolumeClaim",
            "a",
            "spec: {storageClassName: standard, accessModes: [ReadWriteMany]}",
        ),
    ),
    (
        "disk-cannot-be-shared",
        "error",
        "shared file system",
        disks("ebs.csi.aws.com"),
        ray_cluster(
            spec="volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: standard, accessModes: [ReadWriteMany]«|, volumeMode: Block»}}}}]"
        ),
    ),
    (
        "env-extends-itself",
        "warning",
        "PATH is lost",
        ray_cluster("env: [{name: PATH, value: '/opt/bin:«$PATH|/bin»'}]"),
    ),
    (
        "env-extends-itself",
        "warning",
        "LD_LIBRARY_PATH",
        deployment("env: [{name: LD_LIBRARY_PATH, value: '$(«LD_LIBRARY_PATH|CUDA»):/lib'}]"),
    ),
    (
        "proxy-takes-cluster-traffic",
        "warning",
        "without NO_PROXY",
        ray_cluster(
            "env: [{name: HTTPS_PROXY, value: 'http://proxy:3128'}«|, {name: no_proxy, value: .svc}»]"
        ),
    ),
    (
        "data-too-large",
        "error",
        "1,048,577 bytes",
        obj("v1", "ConfigMap", "a", f"data: {{a: {'x' * 2**20}«x|»}}"),
    ),
    (
        "data-too-large",
        "error",
        "1,048,577 bytes",
        obj("v1", "Secret", "a", f"data: {{a: {'eHh4' * (2**20 // 3)}«eHg=|eA==»}}"),
    ),
    (
        "wrong-unit",
        "warning",
        "Write 64Mi or 64Gi",
        obj(
            "scheduling.volcano.sh/v1beta1",
            "Queue",
            "a",
            "spec: {guarantee: {resource: {cpu: 8, memory: 64«|Gi»}}}",
        ),
    ),
    (
        "wrong-unit",
        "warning",
        "millibytes",
        obj("v1", "ResourceQuota", "a", "spec: {hard: {limits.memory: 512«m|Mi»}}"),
    ),
    (
        "missing-key",
        "error",
        "no key 'password'",
        SECRET,
        ray_cluster(
            settings="gcsFaultToleranceOptions: {redisPassword: {valueFrom: {secretKeyRef: {name: hf, key: «password|token»}}}}"
        ),
    ),
    (
        "missing-key",
        "error",
        "no key 'key'",
        SECRET,
        ray_cluster(settings="autoscalerOptions: {%s}" % (KEY % "key: «key|token»")),
    ),
    (
        "target-cannot-scale",
        "error",
        "enableInTreeAutoscaling",
        autoscaler("name: a, «apiVersion: ray.io/v1, kind: RayCluster|kind: StatefulSet»"),
    ),
    (
        "target-cannot-scale",
        "error",
        "A Job has no scale",
        obj(
            "keda.sh/v1alpha1",
            "ScaledObject",
            "a",
            "spec: {scaleTargetRef: {name: a«, apiVersion: batch.volcano.sh/v1alpha1, kind: Job|»}}",
        ),
    ),
    (
        "utilization-without-request",
        "warning",
        "requests no cpu",
        deployment("resources: {limits: {«memory: 1Gi|cpu: 1»}}"),
        autoscaler(spec="metrics: [{resource: {name: cpu, target: {averageUtilization: 60}}}]"),
    ),
    ("budget-blocks-drain", "warning", "replicas 2", deployment(), budget("minAvailable: «2|1»")),
    ("budget-blocks-drain", "warning", "51%", deployment(), budget("minAvailable: «51|50»%")),
    ("budget-blocks-drain", "warning", "0%", deployment(), budget("maxUnavailable: «0|1»%")),
    (
        "budget-blocks-drain",
        "warning",
        "100%",
        deployment(),
        autoscaler(),
        budget("minAvailable: «100%|2»"),
    ),
    (
        "budget-blocks-drain",
        "warning",
        "drained",
        f"«{deployment()}|{volcano_job()}»",
        budget("maxUnavailable: 0"),
    ),
    (
        "policy-selects-nothing",
        "warning",
        "app=web",
        deployment(),
        obj(
            "policy/v1",
            "PodDisruptionBudget",
            "b",
            "spec: {selector: {matchLabels: {app: «a|web»}}}",
        ),
    ),
    (
        "unknown-resource-name",
        "error",
        "Write nvidia.com/gpu",
        limits("nvidia.com/gpu«s|.shared»: 1"),
    ),
    ("wrong-unit", "error", "Write 512Mi", limits("memory: 512«m|M»")),
    ("wrong-unit", "error", "8 bytes", limits("memory: «8|8589934592»")),
    ("wrong-unit", "error", "500,000,000 cores", limits("cpu: 500«M|m»")),
    ("wrong-unit", "error", "millibytes", limits("memory: «100m|107374182400m»")),
    (
        "invalid-image",
        "error",
        "InvalidImageName",
        ray_cluster(spec="initContainers: [{name: a, image: '«https://|»a.io:5000/b:1'}]"),
    ),
    (
        "invalid-image",
        "warning",
        "no image",
        ray_cluster(spec="initContainers: [{name: a«|, image: '${IMAGE}'»}]"),
    ),
    (
        "port-used-twice",
        "warning",
        "port 80",
        obj(
            "v1",
            "Pod",
            "a",
            "spec: {containers: [{name: a, ports: [{containerPort: 80}]}, {name: b, ports: [{containerPort: 80«|, protocol: UDP»}]}]}",
        ),
    ),
    (
        "probe-on-unknown-port",
        "error",
        "'http'",
        ray_cluster("livenessProbe: {httpGet: {port: «http|metrics»}}"),
    ),
    (
        "env-order",
        "warning",
        "defined after",
        ray_cluster("env: [{name: A, value: '«|$»$(B)'}, {name: B, value: b}]"),
    ),
    ("env-order", "warning", "twice", ray_cluster("env: [{name: A}, {name: «A|B»}]")),
    (
        "mount-without-volume",
        "error",
        "ray-logs",
        ray_cluster(
            head="volumeMounts: [{name: ray-logs, mountPath: /a}]",
            settings="enableInTreeAutoscaling: «false|true»",
        ),
    ),
    (
        "mount-without-volume",
        "error",
        "shared-mem",
        ray_cluster("volumeMounts: [{name: shared-mem, mountPath: «/dev/shm|/a»}]"),
    ),
    (
        "single-node-claim-shared",
        "warning",
        "2 pods",
        claim("ReadWrite«Once|Many»"),
        ray_cluster(spec=CLAIMED),
    ),
    (
        "single-node-claim-shared",
        "error",
        "only one",
        claim("«ReadWriteOncePod|ReadOnlyMany»"),
        volcano_job(settings="volumes: [{volumeClaimName: data}]"),
    ),
    (
        "selector-misses-template",
        "error",
        "app=web",
        obj(
            "apps/v1",
            "Deployment",
            "a",
            f"spec: {{selector: {{matchLabels: {{app: «a|web»}}}}, template: {template()}}}",
        ),
    ),
    (
        "restart-policy",
        "error",
        "by default",
        obj(
            "batch/v1",
            "Job",
            "a",
            f"spec: {{template: {template(spec='«|restartPolicy: Never»')}}}",
        ),
    ),
    (
        "spread-selects-no-pods",
        "warning",
        "labelSelector",
        ray_cluster(spec="topologySpreadConstraints: [{maxSkew: 1«|, labelSelector: {}»}]"),
    ),
    (
        "host-network-without-cluster-dns",
        "warning",
        "unset",
        ray_cluster(spec="hostNetwork: true«|, dnsPolicy: ClusterFirstWithHostNet»"),
    ),
    ("invalid-name", "error", "a_b", obj("v1", "ConfigMap", "a«_|.»b")),
    (
        "invalid-label",
        "error",
        "64 characters",
        obj("v1", "ConfigMap", "a", meta=f"labels: {{a: {'a' * 63}«a|»}}"),
    ),
    (
        "duplicate-object",
        "warning",
        "last one",
        SECRET,
        obj("v1", "Secret", "hf", "stringData: {token: «z|x»}"),
    ),
    (
        "missing-key",
        "error",
        "Did you mean 'token'",
        SECRET,
        ray_cluster(KEY % "key: «TOKEN|token»"),
    ),
    (
        "missing-key",
        "error",
        "no key 'a'",
        SECRET,
        ray_cluster(KEY % "key: a, optional: «false|true»"),
    ),
    (
        "missing-key",
        "error",
        "no key 'b'",
        obj("v1", "ConfigMap", "c", "data: {a: x}"),
        ray_cluster(spec="volumes: [{name: v, configMap: {name: c, items: [{key: «b|a»}]}}]"),
    ),
    (
        "reference-in-other-namespace",
        "warning",
        "namespace other",
        obj("v1", "Secret", "«hf|unrelated»", namespace="other"),
        ray_cluster(KEY % "key: a"),
    ),
    (
        "secret-not-base64",
        "error",
        "'a'",
        obj("v1", "Secret", "a", "data: {a: «hunter2|aHVudGVyMg==»}"),
    ),
    (
        "service-selects-nothing",
        "warning",
        "train-<generated>",
        f"«{ray_cluster(kind='RayJob')}|{ray_cluster()}»",
        service("selector: {ray.io/cluster: train}"),
    ),
    (
        "service-selects-nothing",
        "warning",
        "ray.io/group=headgroup",
        ray_cluster(kind="RayService"),
        service("selector: {ray.io/group: «head|headgroup»}"),
    ),
    (
        "service-selects-nothing",
        "warning",
        "task-spec=worker",
        volcano_job(),
        service("selector: {volcano.sh/job-name: train, volcano.sh/task-spec: «ps|worker»}"),
    ),
    (
        "service-selects-nothing",
        "warning",
        "in namespace ml",
        deployment(),
        service("selector: {app: web}", namespace="«other|ml»"),
    ),
    (
        "service-selects-nothing",
        "warning",
        "labels itself",
        deployment(meta="labels: {team: a}"),
        service("selector: {«team: a|app: web»}"),
    ),
    (
        "service-target-port",
        "warning",
        "'serve'",
        ray_cluster(),
        service("selector: {app: web}, ports: [{port: 1, targetPort: «serve|metrics»}]"),
    ),
    (
        "invalid-service-port",
        "error",
        "must name",
        service("ports: [{name: a, port: 1}, {«|name: b, »port: 2}]"),
    ),
    (
        "ingress-backend-port",
        "error",
        "no port 8000",
        service("ports: [{port: 80, targetPort: 8000}]"),
        obj("networking.k8s.io/v1", "Ingress", "a", BACKEND),
    ),
)


def test_a_selector_is_left_alone_when_nothing_comparable_is_in_the_input():
    text = f"{deployment(namespace='other')}\n---\n{service('selector: {app: redis}')}"
    assert findings_in(subjects(text), "kubernetes/") == []


def test_an_object_defined_in_two_ways_proves_no_key_missing():
    other = obj("v1", "Secret", "hf", "stringData: {other: x}")
    text = "\n---\n".join([SECRET, other, ray_cluster(KEY % "key: token")])
    assert [f.rule for f in findings_in(subjects(text), "kubernetes/")] == [
        "kubernetes/duplicate-object"
    ]


def test_a_secret_value_is_not_repeated():
    [finding] = findings_in(subjects(obj("v1", "Secret", "a", "data: {a: hunter2}")), "kubernetes/")
    assert "hunter2" not in str(finding)


@pytest.mark.parametrize("row", FAULTS, ids=str)
def test_a_fault_is_reported_and_its_near_miss_is_not(row):
    assert_fires_only_on_the_fault(row)


def test_every_rule_has_a_row():
    # The last has its cases in test_collisions_and_reruns.py.
    assert_covers(
        "kubernetes",
        [*FAULTS, *KUBERNETES_FAULTS],
        ["kubernetes/derived-name-collision", *covered_in("kubernetes")],
    )
