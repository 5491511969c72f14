# ruff: noqa: E501 (a row holds each piece of YAML on one line)
"""Objects that the API server refuses for more than a field's type, each with its near miss."""

from tests.support.fault_table import deployment, obj, ray_cluster, rows, template

_SELECTOR = "selector: {matchLabels: {app: web}}"
_SIZE = "resources: {requests: {storage: 1Gi}}"
_CLAIM = f"accessModes: [ReadWriteOnce], {_SIZE}"
_VOLUME = "accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}"
_TARGET = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}"
_VERSIONS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "PodDisruptionBudget": "policy/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "NetworkPolicy": "networking.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
}


def plain(kind, spec, name="web"):
    return obj(_VERSIONS.get(kind, "v1"), kind, name, f"spec: {{{spec}}}")


def pod(spec):
    return deployment(spec=spec)


def volume(source):
    return pod(f"volumes: [{{name: a, {source}}}]")


def controller(spec, kind="Deployment"):
    return plain(kind, f"{_SELECTOR}, template: {template()}, {spec}")


def job(spec, restart="Never", name="web"):
    return plain("Job", f"template: {template(spec=f'restartPolicy: {restart}')}, {spec}", name)


def on_exit(codes):
    return f"podFailurePolicy: {{rules: [{{action: FailJob, onExitCodes: {{operator: In, {codes}}}}}]}}"


def spread(*constraints):
    items = (f"{{topologyKey: zone, whenUnsatisfiable: {one}}}" for one in constraints)
    return pod(f"topologySpreadConstraints: [{', '.join(items)}]")


def scaler(spec):
    return plain("HorizontalPodAutoscaler", f"{_TARGET}, maxReplicas: 4, {spec}")


def ingress(port):
    return plain("Ingress", f"defaultBackend: {{service: {{name: web, {port}}}}}")


# fmt: off
_VALUES = (
    ("not a valid name", pod("serviceAccountName: «my_team|my-team»")),
    ("not a valid DNS label", pod("hostname: «a.b|''»")),
    ("not a valid IP address", pod("hostAliases: [{ip: «127.0.0|127.0.0.9», hostnames: [a]}]")),
    ("search domain", pod("dnsConfig: {searches: [«Corp|_corp.example.»]}")),
    ("the limit is 3", pod("dnsConfig: {nameservers: [127.0.0.1, 127.0.0.2, 127.0.0.3«, 127.0.0.4|»]}")),
    ("minimum of 0", pod("securityContext: {runAsUser: «-1|0»}")),
    ("not a valid label key", pod("tolerations: [{key: «a b|a/b», operator: Exists}]")),
    ("minimum of 1", spread("DoNotSchedule, maxSkew: «0|1»")),
    ("same topologyKey and", spread("DoNotSchedule, maxSkew: 1", "«DoNotSchedule|ScheduleAnyway», maxSkew: 2")),
    ("maximum of 511", volume("configMap: {name: a, defaultMode: «644|420»}")),
    ("relative path", volume("configMap: {name: a, items: [{key: a, path: «a/../b|a/b..c»}]}")),
    ("absolute path", volume("nfs: {server: a, path: «data|/data»}")),
    ("is negative", volume("emptyDir: {sizeLimit: «-1Gi|0»}")),
    ("minimum of 600", volume("projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: «60|600»}}]}")),
    ("variable name", deployment("env: [{name: «a=b|a.b»}]")),
    ("minimum of 0", deployment("livenessProbe: {tcpSocket: {port: 1}, periodSeconds: «-1|0»}")),
    ("maximum of 65535", deployment("livenessProbe: {httpGet: {port: «65536|65535»}}")),
    ("percentage", controller("strategy: {rollingUpdate: {maxSurge: «'1'|200%»}}")),
    ("minimum of 0", job("backoffLimit: «-1|0»")),
    ("length of 1", job("completionMode: «''|NonIndexed»")),
    ("port name", plain("Service", "ports: [{port: 80, targetPort: «'80'|80»}]")),
    ("cluster IP", plain("Service", "clusterIP: «none|None», ports: [{port: 80}]")),
    ("file name", obj("v1", "ConfigMap", "a", "data: {«a/b|.a_B»: c}")),
    ("quota name", plain("ResourceQuota", "hard: {«gpu|requests.nvidia.com/gpu»: 1, services.nodeports: 0}")),
    ("type of limit", plain("LimitRange", "limits: [{type: «container|Container», max: {cpu: 1}}]")),
    ("CIDR", plain("NetworkPolicy", "podSelector: {}, egress: [{to: [{ipBlock: {cidr: «127.0.0.1|127.0.0.0/8»}}]}]")),
    ("'Utilization'", scaler("metrics: [{type: Resource, resource: {name: cpu, target: {type: «utilization|Utilization», averageUtilization: 50}}}]")),
    ("maximum of 3600", scaler("behavior: {scaleDown: {stabilizationWindowSeconds: «3601|3600»}}")),
    ("same name", ray_cluster("env: [{name: A}, {name: «A|B»}]")),
)
_COMBINATIONS = (
    ("where dnsPolicy is None", pod("dnsPolicy: None«|, dnsConfig: {nameservers: [127.0.0.1]}»")),
    ("whole pod cannot", pod("resources: {limits: {«nvidia.com/gpu|cpu»: 1}}")),
    ("may have a deadline", pod("«activeDeadlineSeconds|terminationGracePeriodSeconds»: 9")),
    ("localhostProfile is required", pod("securityContext: {seccompProfile: {type: «Localhost|RuntimeDefault»}}")),
    ("minDomains is allowed only", spread("«ScheduleAnyway|DoNotSchedule», maxSkew: 1, minDomains: 2")),
    ("secretName is required", volume("secret: {optional: true«|, secretName: a»}")),
    ("cannot hold", volume("downwardAPI: {items: [{path: a, fieldRef: {fieldPath: «spec.nodeName|metadata.labels»}}]}")),
    ("none of configMapRef", deployment("envFrom: [{prefix: A«|, secretRef: {name: a}»}]")),
    ("name is required", deployment("env: [{name: A, valueFrom: {secretKeyRef: {key: a«|, name: a»}}}]")),
    ("command is required", deployment("lifecycle: {preStop: {exec: {command: [«|ls»]}}}")),
    ("privileged container", deployment("securityContext: {privileged: true, allowPrivilegeEscalation: «false|true»}")),
    ("hostPort twice", deployment("ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9«|, protocol: UDP»}]")),
    ("where type is RollingUpdate", controller("strategy: {«type: Recreate, |»rollingUpdate: {maxSurge: 1}}")),
    ("both 0", controller("strategy: {rollingUpdate: {maxSurge: «0%|1», maxUnavailable: 0}}")),
    ("not above minReadySeconds", controller("minReadySeconds: «600|599»")),
    ("where type is RollingUpdate", controller("updateStrategy: {type: «OnDelete|RollingUpdate», rollingUpdate: {}}", "StatefulSet")),
    ("selector is empty", plain("Deployment", f"selector: {{matchLabels: {{«|app: web»}}}}, template: {template()}")),
    ("containers is required", plain("Deployment", f"{_SELECTOR}, template: «{{metadata: {{labels: {{app: web}}}}}}|{template()}»")),
    ("restartPolicy is Never", job(on_exit("values: [1]"), "«OnFailure|Never»")),
    ("no container 'mane'", job(on_exit("values: [1], containerName: «mane|main»"))),
    ("out of order", job(on_exit("values: [«3|1», 2]"))),
    ("completions is required", job("completionMode: Indexed«, parallelism: 2|»")),
    ("completionMode is Indexed", job("backoffLimitPerIndex: 1«|, completionMode: Indexed»")),
    ("ports is required", plain("Service", "selector: {app: web}«|, clusterIP: None»")),
    ("cannot be headless", plain("Service", "type: «NodePort|ClusterIP», clusterIP: None, ports: [{port: 80}]")),
    ("has no nodePort", plain("Service", "ports: [{port: 80, nodePort: 31234}]«|, type: NodePort»")),
    ("externalName is required", plain("Service", "type: ExternalName«|, externalName: a.example»")),
    ("accessModes is required", plain("PersistentVolumeClaim", f"«{_SIZE}|{_CLAIM}»")),
    ("stand alone", plain("PersistentVolumeClaim", f"{_SIZE}, accessModes: [ReadWriteOncePod«, ReadOnlyMany|»]")),
    ("above 0", plain("PersistentVolume", f"{_VOLUME.replace('1Gi', '«0|1»Gi')}, hostPath: {{path: /a}}")),
    ("no source", plain("PersistentVolume", f"{_VOLUME}«|, hostPath: {{path: /a}}»")),
    ("default 2 is above max 1", plain("LimitRange", "limits: [{type: Container, max: {cpu: 1}, default: {cpu: «2|1»}}]")),
    ("Give it one", plain("PodDisruptionBudget", f"{_SELECTOR}, minAvailable: 1«, maxUnavailable: 1|»")),
    ("more than all", plain("PodDisruptionBudget", f"{_SELECTOR}, minAvailable: «101|100»%")),
    ("takes no values", plain("PodDisruptionBudget", "selector: {matchExpressions: [{key: a, operator: «Exists|In», values: [b]}]}")),
    ("above maxReplicas", scaler("minReplicas: «5|4»")),
    ("port is required", ingress("«|port: {number: 80}»")),
)
# fmt: on

ADMISSION_FAULTS = rows(
    "schema",
    *(("invalid-value", "error", *row) for row in _VALUES),
    *(("invalid-combination", "error", *row) for row in _COMBINATIONS),
    ("missing-field", "error", "'claimName'", volume("persistentVolumeClaim: {claimName: «''|a»}")),
) + rows(
    "kubernetes",
    ("invalid-name", "error", "may have 63", job("", name=f"{'a' * 63}«a|»")),
    ("invalid-name", "error", "valid name", obj("v1", "ServiceAccount", "«A_b|a.b»")),
)
