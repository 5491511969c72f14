import pytest
from pydantic import ValidationError

from rayfleet.spec.cron import schedule_fault
from rayfleet.spec.ray.cluster import RayClusterSpec
from rayfleet.spec.stack import StackSpec
from tests.support.stacks import CLUSTERS, data, spec_errors, stack_text

MANY_FAULTS = """\
config:
  rayfleet:clusters:
    main:
      existing: {context: mine}
      nodePools:
        gpu: {instanceType: g6.12xlarg, max: "4"}
  rayfleet:volcano:
    queues:
      research: {capabilty: {gpu: 16}}
  rayfleat:ray: {}
  rayfleet:ray:
    clusters:
      train:
        version: 2.58
        queue: reserch
        workers:
          gpu: {pool: gpus}
"""


def test_faults_of_every_kind_come_together_with_their_lines_and_nearest_names():
    found = [(f.location.line, f.path, f.fix.split("?")[0]) for f in spec_errors(MANY_FAULTS)]

    assert found == [
        (6, "main.nodePools.gpu.instanceType", "Did you mean 'g6.12xlarge'"),
        (6, "main.nodePools.gpu.max", "Write a whole number, without quotes."),
        (9, "queues.research.capabilty", "Did you mean 'capability'"),
        (10, "", "Did you mean 'rayfleet:ray'"),
        (14, "clusters.train.version", "Put it in quotes."),
        (15, "clusters.train.queue", "Did you mean 'research'"),
        (17, "clusters.train.workers.gpu.pool", "Did you mean 'gpu'"),
    ]


def test_a_misspelt_required_key_is_one_error():
    (error,) = spec_errors(stack_text(ray="clusters: {a: {verison: 2.58.0}}"))

    assert "Did you mean 'version'?" in error.fix


def ray_errors(key, settings, name="a"):
    base = {
        "clusters": {},
        "jobs": {"entrypoint": "python a.py"},
        "services": {"applications": {"app": {"importPath": "a:app"}}},
    }[key]
    workload = {"version": "2.58.0"} | base | data(f"{{{settings}}}")
    volcano = "{queues: {q: {}}, priorityClasses: {high: {value: 1}}}"
    return spec_errors(stack_text(ray={key: {name: workload}}, volcano=volcano))


@pytest.mark.parametrize(
    ("key", "settings", "path", "words"),
    [
        ("clusters", "version: 2.8.1", "version", "2.9.0 or later"),
        ("clusters", "cluster: man", "cluster", "Did you mean 'main'"),
        ("clusters", "priorityClass: hihg", "priorityClass", "Did you mean 'high'"),
        ("clusters", "image_pull_secret: a", "image_pull_secret", "'imagePullSecret'"),
        ("clusters", "image: 'rayproject/ray:2.57.0-py312'", "image", "The tag is 2.57.0"),
        ("clusters", "image: 'rayproject/ray:latest'", "image", "The tag is latest"),
        (
            "clusters",
            "image: 'rayproject/ray:{version}', python: '3.12'",
            "image",
            "has Python 3.10",
        ),
        ("clusters", "image: 'a:1', gpuImage: 'b:{version}'", "image", "one Ray version"),
        ("clusters", "image: 'a:{ray}'", "image", "placeholder"),
        ("clusters", "head: {memory: 8}", "head.memory", "counts bytes"),
        ("clusters", "head: {memory: 8GB}", "head.memory", "like 512Mi"),
        ("clusters", "head: {cpu: 0}", "head.cpu", "more than 0"),
        ("clusters", "head: {cpu: true}", "head.cpu", "not an amount"),
        ("clusters", "head: {gpu: 1}", "head.gpu", "sit idle"),
        ("clusters", "head: {objectStoreMemory: 8Gi}", "head.objectStoreMemory", "less than"),
        ("clusters", "head: {resources: {big_gpu: 1}}", "head.resources.big_gpu", "built-in"),
        ("clusters", "head: {rayStartParams: {port: '1'}}", "head.rayStartParams.port", "sets"),
        ("clusters", "workers: {w: {gpu: 0.5}}", "workers.w.gpu", "whole number"),
        ("clusters", "workers: {w: {min: 3, max: 2}}", "workers.w.min", "above max 2"),
        ("clusters", "workers: {w: {replicas: 1, max: 2}}", "workers.w.replicas", "range"),
        ("clusters", "workers: {headgroup: {}}", "workers.headgroup", "reserves this name"),
        ("clusters", "workers: [{name: w}]", "workers", "no dash"),
        ("clusters", "autoscaling: {}, workers: {w: {}}", "autoscaling", "do nothing"),
        ("clusters", "auth: none, tokenSecret: mine", "tokenSecret", "ignore the token"),
        ("clusters", "auth: tokn", "auth", "Did you mean 'token'"),
        ("clusters", "env: {A: {secret: s}}", "env.A", "secret and key"),
        ("clusters", "env: {A: {fromConfig: b}}", "env.A.fromConfig", "no secret 'b'"),
        ("clusters", "patch: {spec: {suspend: null}}", "patch.spec.suspend", "$delete"),
        ("clusters", "patch: {metadata: {name: b}}", "patch", "kind, name or namespace"),
        ("clusters", "network: {clients: {c: {}}}", "network.clients.c", "either an address range"),
        (
            "clusters",
            "network: {egress: {}}, workers: {w: {max: 2}}",
            "network.egress.apiServer",
            "autoscaler",
        ),
        (
            "clusters",
            "network: {egress: {}}, faultTolerance: {redisAddress: 'r:6379'}",
            "network.egress.allow",
            "port 6379",
        ),
        ("jobs", "schedule: '@daily', queue: q", "queue", "land in 'default'"),
        ("jobs", "schedule: '@daily', priorityClass: high", "priorityClass", "no priority"),
        ("jobs", "schedule: '@daily', teardown: false", "teardown", "leave a cluster"),
        ("jobs", "schedule: '0 25 * * *'", "schedule", "'25' is not a"),
        ("jobs", "schedule: '@daily', timeZone: Mars/Base", "timeZone", "not a time zone"),
        ("jobs", "entrypoint: a && b, submitFrom: pod", "submitFrom", "shell"),
        ("jobs", "runtimeEnv: {workingDir: ./src}", "runtimeEnv.workingDir", "local path"),
        (
            "services",
            "applications: {a: {importPath: 'a:a'}, b: {importPath: 'b:b'}}",
            "applications.b.routePrefix",
            "already answers",
        ),
        (
            "services",
            "applications: {a: {importPath: 'a:a', deployments: {D: {gpu: 1.5}}}}",
            "applications.a.deployments.D.gpu",
            "whole number",
        ),
    ],
)
def test_an_impossible_ray_workload_is_refused(key, settings, path, words):
    (error,) = ray_errors(key, settings)

    assert error.path == f"{key}.a.{path}"
    assert words in f"{error.message} {error.fix}"


@pytest.mark.parametrize(
    ("key", "settings", "longest"),
    [
        ("clusters", "", 53),
        ("jobs", "", 47),
        ("services", "", 47),
        ("jobs", "schedule: '@daily'", 36),
    ],
)
def test_names_are_as_long_as_kuberay_allows(key, settings, longest):
    assert ray_errors(key, settings, "a" * longest) == []
    assert len(ray_errors(key, settings, "a" * (longest + 1))) == 1


@pytest.mark.parametrize(
    ("section", "path", "words"),
    [
        ("queues: {root: {}}", "queues.root", "cannot be edited"),
        ("queues: {a: {parent: b}, b: {parent: a}}", "queues.a.parent", "circle"),
        ("queues: {team: {}, a: {parent: teem}}", "queues.a.parent", "Did you mean 'team'"),
        ("queues: {a: {weight: 2}, b: {deserved: {gpu: 1}}}", "queues.a.weight", "ignored"),
        ("queues: {a: {deserved: {gpu: 9}, capability: {gpu: 8}}}", "queues.a.deserved.gpu", "9"),
        ("queues: {a: {deserved: {gpus: 1}}}", "queues.a.deserved.gpus", "Did you mean 'gpu'"),
        ("queues: {a: {deserved: {gpu: 0.5}}}", "queues.a.deserved.gpu", "fraction"),
        ("priorityClasses: {system-x: {value: 1}}", "priorityClasses.system-x", "reserves"),
        ("jobs: {j: {tasks: {t: {}}}}", "jobs.j.tasks.t.image", "no image"),
        ("jobs: {j: {image: i, maxRetry: 0, tasks: {t: {}}}}", "jobs.j.maxRetry", "1 or more"),
        (
            "jobs: {j: {image: i, plugins: {mpi: []}, tasks: {t: {}}}}",
            "jobs.j.plugins.mpi",
            "named 'master'",
        ),
        (
            "jobs: {j: {image: i, tasks: {t: {}}, policies: [{events: ['*', PodFailed], "
            "action: AbortJob}]}}",
            "jobs.j.policies[0]",
            "overlaps",
        ),
        (
            "operator: {chart: {repository: 'https://me:pw@a.example'}}",
            "operator.chart.repository",
            "credentials",
        ),
    ],
)
def test_an_impossible_volcano_section_is_refused(section, path, words):
    (error,) = spec_errors(stack_text(volcano=section))

    assert error.path == path
    assert words in f"{error.message} {error.fix}"


def test_a_queue_needs_volcano():
    (error,) = spec_errors(stack_text(ray="clusters: {a: {version: 2.58.0, queue: default}}"))

    assert "Declare it under rayfleet:volcano.queues" in error.fix


def test_with_two_clusters_a_workload_names_one_and_its_pools_are_looked_up_there():
    clusters = CLUSTERS | {"other": {"existing": {"context": "other"}}}
    ray = """
        clusters:
          a: {version: 2.58.0}
          b: {version: 2.58.0, cluster: other, head: {pool: system}}
          c: {version: 2.58.0, cluster: main, head: {pool: system}}
    """
    errors = spec_errors(stack_text(clusters=clusters, ray=ray))

    assert [error.path for error in errors] == ["clusters.a.cluster", "clusters.b.head.pool"]


def test_workloads_that_would_share_a_service_are_refused():
    ray = "{clusters: {a: {version: 2.58.0}}, jobs: {a: {version: 2.58.0, entrypoint: x}}}"
    (error,) = spec_errors(stack_text(ray=ray))

    assert "a-head-svc" in error.message


@pytest.mark.parametrize(
    "sections",
    [
        {"secrets": {"a": "hunter2"}},
        {"secrets": "hunter2"},
        {"ray": "clusters: {a: {version: 2.58.0, env: {A: {secure: hunter2}}}}"},
        {"ray": "clusters: {a: {version: 2.58.0, faultTolerance: {redisAddress: 'hunter2@r:1'}}}"},
        {
            "ray": "clusters: {a: {version: 2.58.0, faultTolerance: "
            "{redisAddress: 'r:1', password: hunter2}}}"
        },
        {"ray": "operator: {chart: {repository: 'https://me:hunter2@a.example'}}"},
    ],
)
def test_a_misplaced_secret_is_refused_and_not_repeated(sections):
    (error,) = spec_errors(stack_text(**sections))

    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    ("schedule", "valid"),
    [
        ("*/15 0-6,22 ? JAN-mar mon-fri", True),
        ("@every 1h30m", True),
        ("0 0 * * 7", False),
        ("0 0 0 * *", False),
        ("5-1 * * * *", False),
        ("*/0 * * * *", False),
        ("0 0 0 * * *", False),
        ("TZ=UTC 0 0 * *", False),
    ],
)
def test_schedules(schedule, valid):
    assert (schedule_fault(schedule) is None) == valid


def test_python_takes_field_names_and_is_as_strict():
    assert RayClusterSpec(version="2.58.0", image_pull_secret="a").image_pull_secret == "a"
    with pytest.raises(ValidationError, match="Did you mean 'workers'"):
        RayClusterSpec(version="2.58.0", wokers={})


def test_every_field_has_a_description():
    schema = StackSpec.model_json_schema()
    undescribed = [
        f"{model['title']}.{key}"
        for model in (schema, *schema["$defs"].values())
        for key, field in model.get("properties", {}).items()
        if not field.get("description")
    ]

    assert undescribed == []
