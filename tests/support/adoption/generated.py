"""Random workloads and queues, as people write them: in any order, with any subset of fields."""

from rayfleet.render.yaml_text import to_yaml

_TEXTS = ["1", "true", "no", "1e3", "a b", "$(HOME)/x", "$$", "a: b", "é ✓", "", "two\nlines\n"]
_TEXTS += ["2026-01-02", "0755", "{x}", "a?b", "#c", "null", "it's"]
_NAMES = ["zeta", "alpha", "main", "b2", "gpu-workers", "a"]


class Generator:
    def __init__(self, random):
        self.random = random

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, **fields):
        return {key: value for key, value in fields.items() if self.random.random() < 0.4}

    def names(self, least=0, among=_NAMES):
        return self.random.sample(among, self.random.randint(least, 3))

    def text(self):
        return self.pick(*_TEXTS)

    def any_object(self, name):
        kind = self.pick("RayCluster", "RayJob", "RayCronJob", "RayService", "Job", "Queue")
        versions = {"Job": "batch.volcano.sh/v1alpha1", "Queue": "scheduling.volcano.sh/v1beta1"}
        labels = self.some(**{"team": "a", "volcano.sh/queue-name": self.pick("default", "theirs")})
        metadata = {"name": name} | self.some(labels=labels, annotations={"note": self.text()})
        if kind != "Queue":
            metadata |= self.some(namespace=self.pick("ml", "kube-ml"))
        return {
            "apiVersion": versions.get(kind, "ray.io/v1"),
            "kind": kind,
            "metadata": metadata,
            "spec": getattr(self, kind.lower())(),
        }

    def queue(self):
        amounts = {"cpu": self.pick(8, "8000m"), "nvidia.com/gpu": self.pick(1, "4")}
        return {"weight": self.pick(1, 3)} | self.some(
            reclaimable=self.pick(True, False),
            capability=amounts,
            deserved={"cpu": self.pick(2, 16)},
            guarantee={"resource": {"cpu": 1}},
            parent=self.pick("root", "theirs"),
        )

    def job(self):
        policy = self.pick({"event": "PodFailed"}, {"events": ["PodEvicted"]}, {"exitCode": 3})
        tasks = [
            {"name": name, "replicas": self.pick(0, 1, 4), "template": self.template("busybox")}
            | self.some(minAvailable=1, maxRetry=2)
            for name in self.names(1)
        ]
        return {"tasks": tasks} | self.some(
            schedulerName="volcano",
            minAvailable=1,
            queue="theirs",
            maxRetry=self.pick(0, 5),
            priorityClassName="high",
            policies=[
                policy | {"action": "RestartJob"} | self.some(timeout=self.pick("90s", "5m"))
            ],
            plugins=self.some(env=[], pytorch=["--port=1"]),
        )

    def raycluster(self):
        version = self.pick("2.9.3", "2.46.0", "2.58.0")
        image = self.pick(f"rayproject/ray:{version}", f"r.example.com/x:{version}-py311", "x:7")
        workers = [
            {"groupName": name, **self.group(image)}
            | self.some(replicas=self.pick(0, 2), minReplicas=self.pick(0, 2), numOfHosts=2)
            | self.some(maxReplicas=self.pick(2, 9), suspend=False)
            for name in self.names(among=[*_NAMES, "Upper_Case"])
        ]
        return {
            "rayVersion": version,
            "headGroupSpec": self.group(image) | self.some(serviceType="NodePort"),
            "workerGroupSpecs": workers,
        } | self.some(
            enableInTreeAutoscaling=self.pick(True, False),
            autoscalerOptions=self.some(idleTimeoutSeconds=5, resources=self.resources()),
            authOptions={"mode": "token"},
            upgradeStrategy={"type": self.pick("Recreate", "None")},
        )

    def rayjob(self):
        runtime_env = self.some(pip=self.pick(["a"], "r.txt"), env_vars={"A": self.text()})
        return {"entrypoint": f"python x.py {self.text()}", "rayClusterSpec": self.raycluster()} | (
            self.some(
                runtimeEnvYAML=to_yaml(runtime_env | {"excludes": ["data"]}),
                submissionMode=self.pick("K8sJobMode", "HTTPMode", "SidecarMode"),
                shutdownAfterJobFinishes=self.pick(True, False),
                ttlSecondsAfterFinished=self.pick(0, 60),
                backoffLimit=self.pick(0, 2),
                submitterPodTemplate=self.template("submitter"),
            )
        )

    def raycronjob(self):
        return {"schedule": "5 4 * * *", "jobTemplate": self.rayjob()}

    def rayservice(self):
        def deployment(name):
            return {"name": name} | self.some(
                num_replicas=self.pick(1, "auto"),
                autoscaling_config={"max_replicas": 4} | self.some(min_replicas=0, other=1),
                ray_actor_options={"num_cpus": 0.5} | self.some(num_gpus=1, memory=1000),
                user_config={"a": self.text()},
            )

        applications = [
            {"name": name, "import_path": "m:app"}
            | self.some(route_prefix=f"/{name}", external_scaler_enabled=True)
            | self.some(deployments=list(map(deployment, self.names(1))))
            for name in self.names(1)
        ]
        config = {"applications": applications} | self.some(http_options={"port": 8000})
        return {"serveConfigV2": to_yaml(config), "rayClusterConfig": self.raycluster()}

    def group(self, image):
        params = {"num-cpus": self.pick("0", "2"), "block": "true", "resources": "'{\"a\": 1}'"}
        params = self.some(**params, **{"object-store-memory": "100000000", "port": "6379"})
        return {"template": self.template(image)} | self.some(rayStartParams=params)

    def template(self, image):
        sources = [{"emptyDir": {}}, {"emptyDir": {"medium": "Memory", "sizeLimit": "1024Mi"}}]
        sources += [{"configMap": {"name": "c", "defaultMode": 493}}, {"hostPath": {"path": "/x"}}]
        sources += [{"secret": {"secretName": "s", "items": [{"key": "k", "path": "p"}]}}]
        volumes = [{"name": name, **self.pick(*sources)} for name in self.names()]
        first, *others = self.names(1)
        spec = {
            "containers": [self.container(name, image, volumes) for name in (first, *others[:1])],
            "volumes": volumes,
        } | self.some(
            initContainers=[self.container(name, "init", volumes) for name in ("z-init", "a-init")],
            nodeSelector={"pool": "a"},
            tolerations=[{"operator": "Exists"}, {"key": "k", "value": "v"}],
            serviceAccountName=self.pick("one", "two"),
            imagePullSecrets=[{"name": name} for name in self.names(1)],
            securityContext=self.some(runAsUser=1000, runAsNonRoot=True),
            restartPolicy=self.pick("Never", "Always"),
            hostNetwork=False,
        )
        metadata = self.some(labels={"team": self.pick("a", "b")}, annotations={"n": self.text()})
        return {"spec": spec} | self.some(metadata=metadata)

    def container(self, name, image, volumes):
        references = [{"fieldRef": {"fieldPath": "status.podIP"}}]
        references += [{"secretKeyRef": {"name": "s", "key": "k"} | self.some(optional=True)}]
        env = [
            {"name": key} | self.pick({"value": self.text()}, {"valueFrom": self.pick(*references)})
            for key in self.names(among=["B", "A", "RAY_x", "9-odd"])
        ]
        mounts = [
            {"name": volume["name"], "mountPath": self.pick("/mnt/{}", "/{}/").format(index)}
            | self.some(readOnly=self.pick(True, False), subPath="a")
            for index, volume in enumerate(reversed(volumes))
        ]
        ports = [{"containerPort": 80 + n} | self.some(name=f"p{9 - n}") for n in range(2)]
        return {"name": name, "image": image} | self.some(
            env=env,
            volumeMounts=mounts,
            resources=self.resources(),
            command=["sh", "-c", self.text()],
            ports=ports,
            securityContext=self.some(privileged=True, allowPrivilegeEscalation=False),
            workingDir="/w",
        )

    def resources(self):
        def amounts():
            sizes = {"cpu": self.pick(1, "2000m", 0.5), "memory": self.pick("1G", "2048Mi", "9Gi")}
            return self.some(**sizes, **{"nvidia.com/gpu": 1, "ephemeral-storage": "1Gi"})

        return self.some(limits=amounts(), requests=amounts())
