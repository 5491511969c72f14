"""The rendered command, configuration and probe on real Valkey and Redis, and real Ray on top."""

import subprocess
import sys
import tempfile

import pytest

from rayfleet.render.late import Concat
from rayfleet.sandbox.ports import Ports
from rayfleet.sandbox.processes import ProcessTable
from rayfleet.sandbox.programs.locate import program_paths
from rayfleet.versions import GCS_SERVER_IMAGES
from tests.support.conda_package import from_conda
from tests.support.local_containers import folder_with, local_command
from tests.support.real_ray.images import Image
from tests.support.real_ray.machine import base_environment
from tests.support.real_ray.network import loopback_network, stop, why_no_network
from tests.support.sandbox import eventually
from tests.support.stacks import bundle_of

PASSWORD = "0f" * 24
STARTED = "Ray runtime started"


def filled(value):
    if isinstance(value, Concat):
        return "".join(map(filled, value.parts))
    return value if isinstance(value, str) else PASSWORD


def programs_of(engine):
    names = [f"{engine}-server", f"{engine}-cli"]
    if engine == "valkey":
        return program_paths(names)
    folder = from_conda("redis-server", GCS_SERVER_IMAGES[engine].partition(":")[2])
    return {name: folder / "bin" / name for name in names}


def server_and_probe(folder, port, **settings):
    ray = {"clusters": {"a": {"version": "2.58.0", "faultTolerance": {"server": settings}}}}
    bodies = {m.kind: m.body for m in bundle_of(ray=ray).manifests}
    secret = {key: filled(value) for key, value in bodies["Secret"]["stringData"].items()}
    pod = bodies["StatefulSet"]["spec"]["template"]["spec"]
    (container,), (_, config) = pod["containers"], pod["volumes"]
    files = {item["path"]: secret[item["key"]] for item in config["secret"]["items"]}
    volumes = {"data": folder_with(folder / "data", {}), "config": folder_with(folder / "c", files)}
    programs = programs_of(settings["engine"])
    swaps = {name: str(path) for name, path in programs.items()} | {"6379": str(port)}
    return [
        local_command(
            "valkey",
            container | {"command": command},
            volumes,
            lambda source: secret[source["secretKeyRef"]["key"]],
            swaps,
        )
        for command in (
            [*container["command"], "--bind", "127.0.0.1"],
            container["readinessProbe"]["exec"]["command"],
        )
    ]


@pytest.mark.parametrize("engine", ["valkey", pytest.param("redis", marks=pytest.mark.long)])
def test_it_asks_for_the_password_keeps_its_data_and_evicts_nothing(tmp_path, engine):
    server, probe = server_and_probe(tmp_path, Ports()[engine], engine=engine, memory="64Mi")
    processes = ProcessTable(tmp_path)

    def call(*words, env=probe.environment, stdin=None):
        command = [*probe.arguments[:-1], *words]
        result = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)
        return result.returncode, (result.stdout + result.stderr).strip()

    def restart():
        processes.stop_all()
        assert call("ping")[0] != 0
        processes.start(server)
        eventually(lambda: call("ping") == (0, "PONG"))

    try:
        restart()
        assert call("ping", env={}) == (1, "NOAUTH Authentication required.")
        assert call("set", "first", "kept") == (0, "OK")
        answers = [call("-x", "set", f"large-{n}", stdin="x" * 10_000_000)[1] for n in range(4)]
        assert answers[0] == "OK"
        assert answers[-1].startswith("OOM")
        restart()
        assert call("get", "first") == (0, "kept")
    finally:
        processes.stop_all()


_CLIENT = "from ray._raylet import GcsClient; gcs = GcsClient(address='127.0.0.1:6379'); "
_CLEANUP = (
    "from ray._private.gcs_utils import cleanup_redis_storage as clean; assert clean("
    f"host='127.0.0.1', port=6400, password='{PASSWORD}', use_ssl=False, storage_namespace='uid')"
)


@pytest.mark.long
def test_a_new_head_finds_the_state_of_the_lost_one_in_redis(tmp_path_factory):
    """Valkey has that test on real nodes."""
    if reason := why_no_network():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("gcs")
    server, probe = server_and_probe(folder, 6400, engine="redis")
    image = Image(env={"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "token"})
    env = base_environment(image, folder / "home")
    # As KubeRay sets them.
    head_env = env | {
        "RAY_REDIS_ADDRESS": "127.0.0.1:6400",
        "RAY_external_storage_namespace": "uid",
    }
    head = ["ray", "start", "--head", "--block", f"--redis-password={PASSWORD}", "--num-cpus=0"]
    head += ["--include-dashboard=false", f"--object-store-memory={80 * 2**20}", "--num-gpus=0"]
    head += ['--resources={"TPU": 0}', "--node-ip-address=127.0.0.1"]

    with loopback_network() as network, tempfile.TemporaryDirectory() as short:

        def valkey(*words):
            command = [*probe.arguments[:-1], *words]
            return network.run(command, env=probe.environment, check=False).stdout.strip()

        def python(code):
            return network.run([sys.executable, "-c", code], env=env).stdout

        def start(attempt):
            running = [network.start(server.arguments, log=folder / "valkey.log")]
            eventually(lambda: valkey("ping") == "PONG")
            log = folder / f"head-{attempt}.log"
            own = head_env | {"RAY_TMPDIR": f"{short}/{attempt}", "PYTHONUNBUFFERED": "1"}
            running.append(network.start(head, log=log, env=own))
            eventually(lambda: STARTED in log.read_text() or running[1].poll(), timeout=300)
            assert STARTED in log.read_text()
            return running

        first = start(1)
        python(_CLIENT + "gcs.internal_kv_put(b'key', b'kept', True, None)")
        for process in first:
            stop(process)
        eventually(lambda: valkey("ping") == "")

        _, second = start(2)
        assert "kept" in python(_CLIENT + "print(gcs.internal_kv_get(b'key', None))")

        stop(second)
        assert int(valkey("dbsize")) > 0
        python(_CLEANUP)
        assert valkey("dbsize") == "0"
