"""What each pod setting renders, and that the rules, the mirror and `diff` see it."""

import pytest

from tests.support.edits import diff_of, said
from tests.support.settings import (
    bodies,
    broken_rules,
    cluster_with,
    main,
    refusal,
    templates,
    volcano_job_with,
    volume_at,
)
from tests.support.stacks import CLUSTERS, bundle_of, config_of, data

either_kind = pytest.mark.parametrize("workload", [cluster_with, volcano_job_with])


@either_kind
def test_a_workloads_settings_reach_every_pod(workload):
    sections = workload("""
        annotations: {example.com/owner: ml}
        runAsUser: 0
        fsGroup: 7
        terminationGracePeriodSeconds: 0
        imagePullPolicy: Always
        envFrom: [{secret: keys}, {configMap: tuning, prefix: APP_, optional: true}]
        env: {IP: {field: status.podIP}, LEVEL: {configMap: tuning, key: level}}
    """)

    (body,) = bodies(sections, "RayCluster", "Job")
    assert body["metadata"]["annotations"]["example.com/owner"] == "ml"
    for template in templates(sections):
        pod, container = template["spec"], main(template)
        assert template["metadata"]["annotations"]["example.com/owner"] == "ml"
        assert pod["securityContext"].items() >= {"runAsUser": 0, "fsGroup": 7}.items()
        assert pod["terminationGracePeriodSeconds"] == 0
        assert container["imagePullPolicy"] == "Always"
        assert container["envFrom"] == [
            {"secretRef": {"name": "keys"}},
            {"configMapRef": {"name": "tuning", "optional": True}, "prefix": "APP_"},
        ]
        assert [one["valueFrom"] for one in container["env"][:2]] == [
            {"fieldRef": {"fieldPath": "status.podIP"}},
            {"configMapKeyRef": {"name": "tuning", "key": "level"}},
        ]
    assert broken_rules(sections) == []


def test_a_group_goes_over_its_workload():
    head, worker = templates(
        cluster_with("""
            runAsUser: 1
            envFrom: [{secret: shared}]
            mounts: {/a: {secret: one}, /b: {secret: two}}
            workers: {w: {runAsUser: 0, envFrom: [{secret: own}], mounts: {/a: {secret: three}}}}
        """)
    )

    assert [one["spec"]["securityContext"]["runAsUser"] for one in (head, worker)] == [1, 0]
    assert [one["secretRef"]["name"] for one in main(worker)["envFrom"]] == ["shared", "own"]
    names = [volume_at(worker, path)[1]["secret"]["secretName"] for path in ("/a", "/b")]
    assert names == ["three", "two"]


@either_kind
@pytest.mark.parametrize(
    ("written", "mount", "volume"),
    [
        ("configMap: c", "{}", "configMap: {name: c}"),
        ("secret: s, key: k", "subPath: k", "secret: {secretName: s}"),
        (
            "configMap: c, items: {k: bin/k}, mode: '0755', optional: true",
            "{}",
            "configMap: {name: c, items: [{key: k, path: bin/k}], defaultMode: 493, optional: on}",
        ),
        ("hostPath: /mnt/nvme", "{}", "hostPath: {path: /mnt/nvme, type: DirectoryOrCreate}"),
        (
            "emptyDir: {size: 1Gi, medium: Memory}",
            "{}",
            "emptyDir: {medium: Memory, sizeLimit: 1Gi}",
        ),
        (
            "claim: c, subPath: a, readOnly: true",
            "{subPath: a, readOnly: true}",
            "persistentVolumeClaim: {claimName: c}",
        ),
        ("volume: {csi: {driver: d}}", "{}", "csi: {driver: d}"),
    ],
)
def test_each_kind_of_mount(workload, written, mount, volume):
    template = templates(workload(f"mounts: {{/x: {{{written}}}}}"))[-1]

    assert volume_at(template, "/x") == (data(mount), data(volume))


def seen_files(sections, template, path):
    """What the kubelet would put at a path, by relative path."""
    mount, volume = volume_at(template, path)
    named = {one["metadata"]["name"]: one["data"] for one in bodies(sections, "ConfigMap")}
    entries = named[volume["configMap"]["name"]]
    if items := volume["configMap"].get("items"):
        entries = {item["path"]: entries[item["key"]] for item in items}
    return entries[mount["subPath"]] if "subPath" in mount else entries


@either_kind
def test_files_arrive_as_written_under_any_name(workload):
    files = {"main.py": "$(HOME) é\r\n", "lib/a b.py": "1", "lib_a_b.py": "2", ".env": ""}
    sections = workload("{}")
    (spec,) = next(iter(next(iter(sections.values())).values())).values()
    spec["mounts"] = {"/code": {"files": files}, "/etc/my app.conf": {"text": ""}}

    for template in templates(sections):
        assert seen_files(sections, template, "/code") == files
        assert seen_files(sections, template, "/etc/my app.conf") == ""
    assert (
        sum(one["metadata"]["name"].startswith("a-") for one in bodies(sections, "ConfigMap")) == 2
    )
    assert broken_rules(sections) == []


def test_groups_can_have_different_files_at_one_path():
    sections = cluster_with("{mounts: {/f: {text: a}}, workers: {w: {mounts: {/f: {text: b}}}}}")

    assert [seen_files(sections, one, "/f") for one in templates(sections)] == ["a", "b"]


@pytest.mark.parametrize(
    ("workload", "effect"), [(cluster_with, "restarts"), (volcano_job_with, "reruns")]
)
def test_an_edit_of_a_file_reaches_the_pods_and_diff_says_so(workload, effect):
    old, new = (workload(f"mounts: {{/f: {{text: {text}}}}}") for text in "ab")

    assert templates(old)[-1]["metadata"] != templates(new)[-1]["metadata"]
    assert templates(old)[-1]["spec"] == templates(new)[-1]["spec"]
    assert any(effect in line for line in said(diff_of(config_of(**old), config_of(**new))))


@pytest.mark.parametrize(
    ("written", "requests", "limits"),
    [
        ("requests: {cpu: 500m}", "{cpu: 500m, memory: 4Gi}", "{cpu: '1', memory: 4Gi}"),
        ("requests: {cpu: 0}", "{cpu: '0', memory: 4Gi}", "{cpu: '1', memory: 4Gi}"),
        ("unlimited: [cpu]", "{cpu: '1', memory: 4Gi}", "{memory: 4Gi}"),
        ("unlimited: [cpu], requests: {cpu: 0}", "{memory: 4Gi}", "{memory: 4Gi}"),
        (
            "requests: {ephemeral-storage: 9Gi}",
            "{cpu: '1', memory: 4Gi, ephemeral-storage: 9Gi}",
            "{cpu: '1', memory: 4Gi}",
        ),
    ],
)
def test_requests_below_limits(written, requests, limits):
    worker = templates(cluster_with(f"workers: {{w: {{{written}}}}}"))[1]

    assert main(worker)["resources"] == {"requests": data(requests), "limits": data(limits)}


def test_the_fit_rules_count_requests_and_sidecars():
    def rules(group):
        return broken_rules(cluster_with(f"workers: {{w: {{pool: system, {group}}}}}"))

    (too_large,) = rules("cpu: 16")
    assert too_large.startswith("fit/")
    assert rules("cpu: 16, requests: {cpu: 1}") == []
    assert rules("cpu: 16, requests: {cpu: 1}, initContainers: {s: {image: 'a:1'}}") == []
    assert rules("sidecars: {s: {image: 'a:1', cpu: 3}}") == [too_large]
    assert rules("initContainers: {s: {image: 'a:1', cpu: 16}}") == [too_large]


SIDECAR = """
    mounts: {/out: {emptyDir: {}}}
    sidecars:
      logs: {image: "fluent/fluent-bit:3", mounts: {/in: {sameAs: /out, readOnly: true}}}
    initContainers:
      warm: {command: [sh, -c, "echo $(date) $$"]}
"""


def test_rays_sidecar_is_an_ordinary_container_that_shares_a_mount():
    worker = templates(cluster_with(SIDECAR))[1]
    ray, sidecar = worker["spec"]["containers"]
    (init,) = worker["spec"]["initContainers"]

    assert volume_at(worker, "/in", sidecar) == ({"readOnly": True}, {"emptyDir": {}})
    assert len(worker["spec"]["volumes"]) == 1
    assert sidecar["resources"]["limits"] == {"cpu": "100m", "memory": "128Mi"}
    assert sidecar["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
    assert (init["image"], init["resources"]) == (ray["image"], ray["resources"])
    assert init["command"][-1] == "echo $$(date) $$$"


def test_a_volcano_jobs_sidecar_ends_with_the_task():
    pod = templates(volcano_job_with(SIDECAR))[0]["spec"]

    assert len(pod["containers"]) == 1
    policies = [(one["name"], one.get("restartPolicy")) for one in pod["initContainers"]]
    assert policies == [("warm", None), ("logs", "Always")]


@either_kind
def test_the_mirror_serves_every_container(workload):
    clusters = {"main": CLUSTERS["main"] | {"imageMirror": {"registry": "mirror.example.com"}}}
    pod = templates(workload(SIDECAR, clusters=clusters))[-1]["spec"]

    images = [one["image"] for one in (*pod["containers"], *pod["initContainers"])]
    assert [image.split("/")[0] for image in images] == ["mirror.example.com"] * 3


def test_a_submitter_runs_as_the_user_and_gets_nothing_of_the_work():
    job = data(SIDECAR) | {"version": "2.58.0", "entrypoint": "true", "runAsUser": 7}
    (body,) = bodies({"ray": {"jobs": {"a": job | {"envFrom": [{"secret": "s"}]}}}}, "RayJob")
    pod = body["spec"]["submitterPodTemplate"]["spec"]

    assert pod["securityContext"]["runAsUser"] == 7
    assert not pod.keys() & {"volumes", "initContainers"}
    assert ["envFrom" in one for one in pod["containers"]] == [False]


def test_own_placement_narrows_that_of_the_pools():
    worker = templates(
        cluster_with("""
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms: [{matchExpressions: [{key: fast, operator: Exists}]}]
            workers: {w: {pools: [gpu, system], tolerations: [{key: ours, operator: Exists}]}}
        """)
    )[1]["spec"]

    required = worker["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    for term in required["nodeSelectorTerms"]:
        *of_pools, own = term["matchExpressions"]
        assert of_pools and own["key"] == "fast"
    assert [one["key"] for one in worker["tolerations"]] == ["nvidia.com/gpu", "ours"]


def test_a_moved_serve_port_is_opened():
    service = data("""
        version: "2.58.0"
        head: {ports: {serve: 9000}}
        serveOptions: {http_options: {port: 9000}}
        applications: {a: {importPath: "a:b"}}
    """)
    sections = {"ray": {"services": {"a": service}}}

    (policy,) = bodies(sections, "NetworkPolicy")
    opened = {port["port"] for rule in policy["spec"]["ingress"] for port in rule.get("ports", ())}
    assert opened & {8000, 9000} == {9000}
    assert broken_rules(sections) == []


def test_tls_turns_on_the_operators_gate():
    sections = cluster_with("tls: true")

    assert bodies(sections, "RayCluster")[0]["spec"]["tlsOptions"] == {"enabled": True}
    assert broken_rules(sections) == []
    (chart,) = bundle_of(**sections).charts
    assert chart.values["featureGates"] == [{"name": "RayClusterMTLS", "enabled": True}]


@pytest.mark.parametrize(
    ("place", "mode"), [("head", "SidecarMode"), ("client", "InteractiveMode")]
)
def test_other_ways_to_submit(place, mode):
    job = {"version": "2.58.0", "submitFrom": place, "workers": {"w": {}}}
    sections = {"ray": {"jobs": {"a": job | ({"entrypoint": "true"} if place == "head" else {})}}}
    (body,) = bodies(sections, "RayJob")

    assert body["spec"]["submissionMode"] == mode
    assert ("entrypoint" in body["spec"]) == (place == "head")
    assert broken_rules(sections) == []


def test_bounds_start_no_autoscaler():
    sections = cluster_with("workers: {w: {replicas: 2, bounds: {max: 5}}}")
    (body,) = bodies(sections, "RayCluster")
    (group,) = body["spec"]["workerGroupSpecs"]

    assert "enableInTreeAutoscaling" not in body["spec"]
    assert [group.get(key) for key in ("replicas", "minReplicas", "maxReplicas")] == [2, None, 5]


TEAM = {"volcano": {"queues": {"q": {}}}, "teams": {"ml": {"queues": ["q"]}}}


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ("mounts: {/h: {hostPath: /etc}}", "security/host-access"),
        ("securityContext: {privileged: true}", "security/privileged-container"),
        ("securityContext: {runAsUsr: 1}", "schema/unknown-field"),
        ("head: {readinessProbe: {httpGte: {port: 1}}}", "schema/unknown-field"),
        ("mounts: {/home/ray: {emptyDir: {}}}", "ray/mount-hides-ray"),
        ("namespace: ml, mounts: {/h: {hostPath: /mnt/nvme}}", "kubernetes/pod-security"),
        (
            "namespace: ml, sidecars: {s: {image: 'a:1', env: {NVIDIA_VISIBLE_DEVICES: all}}}",
            "teams/bypasses-volcano",
        ),
        (
            "namespace: ml, workers: {w: {gpu: 1, annotations: {volcano.sh/preemptable: 'false'}}}",
            "teams/keeps-borrowed-gpus",
        ),
    ],
)
def test_the_rules_judge_settings_as_they_judge_patches(settings, rule):
    found = broken_rules(cluster_with(f"{{{settings}}}", **TEAM))

    assert [one for one in found if one.startswith(rule)], found


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("mounts: {/a: c}", "{configMap: NAME}"),
        ("mounts: {/a: {}}", "names 0"),
        ("mounts: {/a: {secret: s, configMap: c}}", "names 2"),
        ("mounts: {a: {secret: s}}", "not a valid path"),
        ("mounts: {/a/../b: {secret: s}}", "not a valid path"),
        ("mounts: {/a: {files: {../b: x}}}", "not a valid relative path"),
        ("mounts: {/a: {hostPath: /b, key: k}}", "does not apply to hostPath"),
        ("mounts: {/a: {secret: s, mode: 493}}", "quotes"),
        ("mounts: {/a: {sameAs: /b}}", "Only a sidecar"),
        ("mounts: {/a: {secret: s, name: v}, /b: {secret: t, name: v}}", "volume name v"),
        (f"mounts: {{/a: {{text: {'é' * 500_001}}}}}", "1,000,000 bytes"),
        ("sidecars: {s: {image: a, mounts: {/a: {sameAs: /b}}}}", "mounts nothing"),
        ("sidecars: {s: {cpu: 1}}", "neither an image nor a command"),
        ("envFrom: [keys]", "{secret: NAME}"),
        ("env: {A: {field: status.podIp}}", "status.podIP"),
        ("head: {requests: {cpu: 3}}", "above the limit of 2"),
        ("head: {requests: {gpu: 1}}", "reserves all of the gpu"),
        ("head: {ports: {a: 70000/TCP}}", "is not a port"),
        ("workers: {w: {initialReplicas: 1}}", "no range"),
        ("auth: kubernetes", "TokenReviews"),
        ("head: {ports: {dashboard: 1}}", "dashboard port is 8265"),
        ("head: {pool: gpu, nodeSelector: {node.kubernetes.io/instance-type: x}}", "g6.12xlarge"),
        ("workers: {w: {replicas: 9, bounds: {max: 5}}}", "outside the bounds"),
        ("workers: {w: {replicas: 1, bounds: {}}, x: {max: 2}}", "starts the autoscaler"),
        ("stores: [s], mounts: {/mnt/s: {secret: s}}", "/mnt/s already"),
    ],
    ids=lambda text: text[:50],
)
def test_an_impossible_setting_is_refused(settings, words):
    assert words in refusal(cluster_with(f"{{{settings}}}", storage={"s": {"claim": "c"}}))
