"""Compares the pods that a cluster has had with those that the fit rules know."""

import json
import math
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from rayfleet.checks.bundles import cluster_scope, nowhere
from rayfleet.checks.fit.inventory import known_pods
from rayfleet.render.submit.job import SUBMITTED_LABEL
from rayfleet.spec.quantity import parse_quantity
from tests.support.sandbox import get_json

OWN_LABEL = "rayfleet.test/own"
_RAY_GROUPS = {"head": "the head", "redis-cleanup": "the head", "worker": "worker group {}"}


class PodWatch:
    """Collects every pod, also those that live for only a few seconds."""

    def __init__(self, sandbox, folder):
        self._sandbox, self._folder = sandbox, folder
        self._start()

    def take(self):
        """The pods that exist, and those that have existed since the last call."""
        self.stop()
        events = map(json.loads, self._log.read_text().split("\n")[:-1])
        self._start()
        pods = [event["object"] for event in events if event["type"] == "ADDED"]
        pods += get_json(self._sandbox, "pods", "--all-namespaces")
        return list({pod["metadata"]["uid"]: pod for pod in pods}.values())

    def stop(self):
        self._stream.kill()
        self._stream.wait()

    def _start(self):
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as log:
            self._log = Path(log.name)
            command = ["kubectl", "get", "--raw=/api/v1/pods?watch=true"]
            self._stream = subprocess.Popen(command, env=self._sandbox.environment(), stdout=log)


def known_in(bundle):
    return known_pods(cluster_scope(bundle, nowhere))


def unknown_pods(pods, known):
    """The requests of each pod that the rules do not know, or know with other requests."""
    return {
        pod["metadata"]["name"]: _requests(pod["spec"])
        for pod in pods
        if not _is_exempt(pod) and not any(_matches(pod, each) for each in known)
    }


def _is_exempt(pod):
    """The cluster's own DNS, pods of no stack, and the hook that ends before Volcano starts."""
    metadata = pod["metadata"]
    labels = metadata.get("labels", {})
    return (
        OWN_LABEL in labels
        or SUBMITTED_LABEL in labels
        or (metadata["namespace"], labels.get("k8s-app")) == ("kube-system", "kube-dns")
        or labels.get("job-name") == "volcano-admission-init"
    )


def _matches(pod, known):
    metadata = pod["metadata"]
    labels = metadata.get("labels", {})
    group = _RAY_GROUPS.get(labels.get("ray.io/node-type"), known.group)
    requests, expected = Counter(_requests(pod["spec"])), Counter(known.requests)
    # The Job that cleans Redis starts once the head is gone, so it has only to fit in its place.
    is_cleanup = labels.get("ray.io/node-type") == "redis-cleanup"
    return (
        metadata["namespace"] == known.subject.namespace
        and metadata["name"].startswith(f"{known.subject.name}-")
        and group.format(labels.get("ray.io/group")) == known.group
        and (requests <= expected if is_cleanup else requests == expected)
    )


def _requests(spec):
    """As kube-scheduler adds them up, in thousandths, with none of the rules' own arithmetic."""

    def of(container):
        requests = container.get("resources", {}).get("requests", {})
        return Counter({name: math.ceil(parse_quantity(n) * 1000) for name, n in requests.items()})

    sidecars, starting = Counter(), Counter()
    for container in spec.get("initContainers", ()):
        starting |= sidecars + of(container)
        if container.get("restartPolicy") == "Always":
            sidecars += of(container)
    return dict(starting | sum(map(of, spec["containers"]), sidecars))
