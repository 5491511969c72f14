"""Plays traces against one cluster's Karpenter, KubeRay and schedulers, in place of Ray itself."""

import json
import queue
import threading
import time

import requests

from rayfleet.conventions.labels import NODE_POOL_LABEL
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.sandbox.nodes import PODS

_WATCHED = (PODS, NODE_CLAIMS, "/apis/ray.io/v1/rayjobs")
_WORKLOADS = "/apis/kueue.x-k8s.io/v1beta2/workloads"
_POD_GROUPS = "/apis/scheduling.volcano.sh/v1beta1/podgroups"
_LONGEST_SECONDS = 2 * 3600


def replay(cluster, lanes):
    """Until every job has ended and every node is gone. `lanes` are of one set-up."""
    by_name, events = {lane.name: lane for lane in lanes}, queue.SimpleQueue()
    has_kueue = any(body["kind"] == "ClusterQueue" for body in lanes[0].objects.platform)
    for path in (*_WATCHED, _WORKLOADS if has_kueue else _POD_GROUPS):
        threading.Thread(target=_watch, args=(cluster, path, events), daemon=True).start()
    while unfinished := [lane for lane in by_name.values() if not lane.is_over]:
        for lane in unfinished:
            while not events.empty():
                event = events.get()
                assert event, "The API server has ended a watch."
                by_name[_lane_of(event["object"])].take(event["object"], event["type"] == "DELETED")
            lane.step(cluster)
        time.sleep(0.2)


def _lane_of(body):
    metadata = body["metadata"]
    return metadata.get("namespace") or metadata["labels"][NODE_POOL_LABEL].partition("-")[0]


def _watch(cluster, path, events):
    session, credentials = requests.Session(), cluster.credentials
    session.trust_env = False
    try:
        with session.get(
            f"{cluster.url}{path}?watch=true&timeoutSeconds={_LONGEST_SECONDS}",
            headers={"Authorization": f"Bearer {credentials.token()}"},
            verify=str(credentials.authority),
            stream=True,
            timeout=_LONGEST_SECONDS,
        ) as stream:
            for line in filter(None, stream.iter_lines(chunk_size=None)):
                events.put(json.loads(line))
    except requests.RequestException:
        pass  # The sandbox goes down first.
    events.put(None)
