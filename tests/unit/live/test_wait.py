"""When a wait gives up, and what it says, on a stand-in for the cluster."""

import pytest

from tests.support.observed import StandInCluster, event, exited, pod, ray_cluster, waiting

PULL = 'failed to pull and unpack image "r.example.com/not-found:500": '
LOG = "starting with s3cr3t-v4lue\nImportError: libstdc++.so.6: cannot open shared object file\n"
STARTING = waiting("ContainerCreating")


def until(second, before, after=None):
    return lambda now: [before] if now < second else [after or pod()]


def replaced_every(seconds, end=10**6, **options):
    def passing(now):
        dies = now % seconds == 0 and now < end
        return [pod(f"head-{now}", exited(127, now), **options)] if dies else []

    return passing


def test_a_head_that_kuberay_keeps_replacing_fails_with_its_code_and_log(monkeypatch):
    cluster = StandInCluster(lambda _: [pod("h", STARTING)], passing=replaced_every(7), log=LOG)

    error = cluster.wait(monkeypatch)

    assert 60 <= cluster.now < 80
    assert "ray exited with code 127 (Error), and has died 10 times" in error
    assert "| starting with [secret]\n      | ImportError: libstdc++.so.6" in error


def test_a_head_in_a_crash_loop_fails_too(monkeypatch):
    def pods(now):
        deaths = [second for second in (0, 10, 30, 70, 150) if second <= now]
        loop = waiting("CrashLoopBackOff")
        return [pod(state=loop, restarts=len(deaths) - 1, last=exited(1, deaths[-1]))]

    cluster = StandInCluster(pods, log=LOG)

    assert "ImportError" in cluster.wait(monkeypatch)
    assert cluster.now < 80


def test_a_log_whose_secrets_cannot_be_read_is_withheld(monkeypatch):
    cluster = StandInCluster(lambda _: [], passing=replaced_every(7), log=LOG)
    cluster.secret = None

    error = cluster.wait(monkeypatch)

    assert "code 127" in error
    assert "may not get secrets" in error
    assert "s3cr3t" not in error


def test_a_head_that_dies_for_a_while_and_then_starts_slowly_is_waited_for(monkeypatch):
    cluster = StandInCluster(until(400, pod(state=STARTING)), passing=replaced_every(5, end=45))

    assert cluster.wait(monkeypatch) is None


def test_an_old_crash_loop_is_given_its_next_attempt(monkeypatch):
    backing_off = pod(state=waiting("CrashLoopBackOff"), restarts=9, last=exited(1, -20))

    assert StandInCluster(until(280, backing_off)).wait(monkeypatch) is None


def test_pods_that_are_evicted_or_of_an_earlier_revision_have_not_died(monkeypatch):
    def passing(now):
        evicted, old = pod(f"a{now}", exited(137, now)), pod(f"b{now}", exited(1, now))
        evicted["status"]["conditions"].append({"type": "DisruptionTarget", "status": "True"})
        old["metadata"]["annotations"] = {"rayfleet.io/revision": "earlier"}
        return [evicted, old]

    cluster = StandInCluster(until(200, pod(state=STARTING)), passing=passing)

    assert cluster.wait(monkeypatch) is None


@pytest.mark.parametrize(("head", "fails"), [(None, True), (STARTING, False)])
def test_dying_workers_count_only_beside_a_ready_head(monkeypatch, head, fails):
    cluster = StandInCluster(
        lambda _: [pod(state=head)], ray_cluster(workers=1), passing=replaced_every(9, group="gpu")
    )

    assert ("will not mend" in cluster.wait(monkeypatch, 300)) == fails


@pytest.mark.parametrize(
    ("reason", "message", "second"),
    [
        ("ErrImagePull", PULL + "r.example.com/a:1: not found", 30),
        ("ErrImagePull", PULL + "pull access denied, repository does not exist", 30),
        ("ImagePullBackOff", PULL + "unexpected status from HEAD request: 403 Forbidden", 30),
        ("InvalidImageName", "couldn't parse image name", 30),
        ("ErrImagePull", PULL + "dial tcp 10.0.0.1:443: i/o timeout", 180),
        ("ErrImagePull", PULL + "429 Too Many Requests - toomanyrequests: denied", 1200),
        ("ErrImagePull", PULL + "unexpected status: 503 Service Unavailable", 1200),
        ("ErrImagePull", "pull QPS exceeded", 1200),
        ("CreateContainerConfigError", 'secret "hub" not found', 60),
        ("CreateContainerConfigError", "couldn't find key token in Secret ml/hub", 60),
        ("ContainerCreating", "", 1200),
    ],
)
def test_how_long_a_container_that_cannot_start_is_waited_for(monkeypatch, reason, message, second):
    stuck = pod(state=waiting(reason, message))
    cluster = StandInCluster(lambda _: [stuck])

    error = cluster.wait(monkeypatch)

    assert message in error
    assert second <= cluster.now <= second + 5
    assert ("will not mend" in error) == (second < 1200)
    assert StandInCluster(until(second - 10, stuck)).wait(monkeypatch) is None


def test_a_long_download_after_a_failed_pull_is_waited_for(monkeypatch):
    events = [event("Failed", "Failed to pull image: EOF"), event("Pulling", "...", 2, "Normal")]
    pods = until(600, pod(state=waiting("ImagePullBackOff", "Back-off pulling image")))
    cluster = StandInCluster(pods, events=lambda _: events)

    assert cluster.wait(monkeypatch) is None
    assert "EOF; it is being pulled again" in cluster.said[0]


def test_an_older_kubelets_back_off_is_explained_by_its_event(monkeypatch):
    events = [event("Pulling", "...", 2, "Normal"), event("Failed", "Failed to pull: not found", 2)]
    stuck = pod(state=waiting("ImagePullBackOff", "Back-off pulling image"))
    cluster = StandInCluster(lambda _: [stuck], events=lambda _: events)

    assert "not found" in cluster.wait(monkeypatch)
    assert cluster.now == 30


def test_a_volume_from_a_missing_secret_fails_early(monkeypatch):
    failed = event("FailedMount", 'MountVolume.SetUp failed for volume "a" : secret "b" not found')
    cluster = StandInCluster(lambda _: [pod(state=STARTING)], events=lambda _: [failed])

    assert 'secret "b" not found' in cluster.wait(monkeypatch)
    assert cluster.now == 60


@pytest.mark.parametrize(
    ("message", "second"),
    [
        ('pods "h" is forbidden: error looking up service account: "a" not found', 60),
        ('pods "h" is forbidden: exceeded quota: team, requested: cpu=1', 1200),
    ],
)
def test_a_pod_that_the_api_server_refuses(monkeypatch, message, second):
    failure = {"type": "ReplicaFailure", "status": "True", "message": message}
    cluster = StandInCluster(lambda _: [], ray_cluster(conditions=[failure]))

    assert message in cluster.wait(monkeypatch)
    assert cluster.now == second


def test_nodes_on_their_way_are_waited_for_with_a_few_lines(monkeypatch):
    news = event("TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1}]", kind="Normal")
    cluster = StandInCluster(
        until(900, pod(unscheduled="0/2 nodes are available: 2 Insufficient nvidia.com/gpu.")),
        events=lambda now: [news] * (now > 30),
    )

    assert cluster.wait(monkeypatch) is None
    assert cluster.said[0] == (
        "Waiting for RayCluster ml/train (5 of 1200 s): headgroup: 0 of 1 pods ready; head: not "
        "scheduled: 0/2 nodes are available: 2 Insufficient nvidia.com/gpu."
    )
    assert "scale-up" in cluster.said[1]
    assert len(cluster.said) == 9


def test_a_failed_ray_job_fails_at_once_with_the_end_of_its_log(monkeypatch):
    lines = [f"step {n}" for n in range(100)] + ["PASSWORD=hunter2", "ValueError: nan"]
    message = "\n".join(["Job entrypoint command failed with exit code 3, last logs:", *lines])
    status = {"jobDeploymentStatus": "Failed", "jobStatus": "FAILED", "reason": "AppFailed"}
    job = ray_cluster(**status, message=message) | {"kind": "RayJob"}
    cluster = StandInCluster(lambda _: [], job)

    error = cluster.wait(monkeypatch)

    assert cluster.now == 0
    assert "exit code 3" in error
    assert "| PASSWORD=[secret]\n    | ValueError: nan" in error
    assert "step 50" not in error
