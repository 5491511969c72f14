"""From `rayfleet submit` to a program's first line, beside a RayJob with its code in the image.

    .venv/bin/python -m benchmarks.submit_speed

It needs the sandbox's real nodes, and so root. Both run as a team's member, with the same image
and the same pod, in turns. The other side is `kubectl apply` and then `kubectl logs --follow`.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from rayfleet.sandbox.images.archive import build_image
from rayfleet.sandbox.images.catalogue import find_image
from rayfleet.sandbox.images.layers import Files
from rayfleet.sandbox.real.startup import load_images
from tests.support.known_pods import OWN_LABEL
from tests.support.real_nodes import (
    OWN_OPERATORS,
    RAY_IMAGE,
    RAY_VERSION,
    patiently,
    real_platform,
)
from tests.support.researcher import SECTIONS, TEAM, researcher_on
from tests.support.sandbox import apply, kubectl

IMAGE = "example.invalid/with-code:1"
LINE = "the first line"
PROGRAM = f"print({LINE!r})\n"


def ray_job(name):
    size = {"cpu": "2", "memory": "8Gi", "nvidia.com/gpu": "1"}
    pod = {
        "containers": [{"name": "ray", "image": IMAGE, "resources": {"limits": size}}],
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
    }
    own = {"labels": {OWN_LABEL: "true"}}
    submitter = {"containers": [{"name": "submitter", "image": IMAGE}], "restartPolicy": "Never"}
    cluster = {"rayVersion": RAY_VERSION, "authOptions": {"mode": "token"}}
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayJob",
        "metadata": {"name": name, "labels": {"volcano.sh/queue-name": TEAM}},
        "spec": {
            "entrypoint": "python /code/train.py",
            "shutdownAfterJobFinishes": True,
            "submitterPodTemplate": {"metadata": own, "spec": submitter},
            "rayClusterSpec": cluster
            | {"headGroupSpec": {"template": {"metadata": own, "spec": pod}}},
        },
    }


def sees_the_line(who, *command):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=who.environment(), **options) as process:
        seen = any(line.strip() == LINE for line in process.stdout)
        process.kill()
    return seen


def by_hand(who, name, _):
    apply(who, ray_job(name))
    kubectl(who, "wait", "--for=create", f"job/{name}", "--timeout=600s", timeout=600)
    while not sees_the_line(who, "kubectl", "logs", "--follow", f"job/{name}"):
        time.sleep(0.5)


def by_rayfleet(who, name, folder):
    options = ["--gpus=1", "--cpus=2", "--memory=8Gi", f"--image={IMAGE}", f"--name={name}"]
    command = ["submit", *options, f"--dir={folder}", "--", "python", "train.py"]
    if not sees_the_line(who, sys.executable, "-m", "rayfleet", *command):
        raise SystemExit("The program's line never came.")


def measure(platform, who, runs):
    ray = find_image(RAY_IMAGE)
    image = replace(ray, layers=(*ray.layers, Files({"/code/train.py": PROGRAM})))
    load_images(platform.sandbox.real_nodes(), {IMAGE: build_image(image)})
    seconds = {by_hand: [], by_rayfleet: []}
    with tempfile.TemporaryDirectory() as code:
        Path(code, "train.py").write_text(PROGRAM)
        for run in range(runs):
            # A cold start counts against rayfleet.
            for way in list(seconds)[:: 1 if run % 2 else -1]:
                name, start = f"{way.__name__.replace('_', '-')}-{run}", time.monotonic()
                way(who, name, code)
                seconds[way].append(time.monotonic() - start)
                print(f"{name}: {seconds[way][-1]:.1f} s", flush=True)
                kubectl(who, "delete", f"rayjob/{name}")
                kubectl(who, "delete", "pods", "--all", "--grace-period=1")
                patiently(lambda: not platform.get("pods", "-n", TEAM))
    theirs, ours = map(statistics.median, seconds.values())
    print(f"medians: rayfleet submit {ours:.1f} s; by hand {theirs:.1f} s")
    print(f"ratio: {ours / theirs:.2f} (at most 1.2)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with (
        tempfile.TemporaryDirectory() as work,
        real_platform(Path(work), OWN_OPERATORS) as platform,
    ):
        platform.deploy(**SECTIONS)
        with researcher_on(platform, Path(work)) as ada:
            measure(platform, ada.who, runs)


if __name__ == "__main__":
    main()
