"""Looking at what Karpenter buys in a sandbox, and ending the jobs there."""

import threading
from contextlib import contextmanager

from rayfleet.conventions.labels import JOB_NAME_LABEL, NODE_POOL_LABEL, WORKLOAD_LABEL
from rayfleet.sandbox.api import Api
from rayfleet.sandbox.karpenter import NODE_CLAIMS
from rayfleet.spec.quantity import GPU
from tests.support.sandbox import eventually

ENDED = {"metadata": {"annotations": {"rayfleet.sandbox/exit-code": "0"}}}


def soon(probe):
    return eventually(probe, timeout=180, interval=1)


class Scene:
    """One pool and one namespace."""

    def __init__(self, cluster, pool, namespace):
        self.cluster, self._pool = cluster, pool
        self._pods = f"/api/v1/namespaces/{namespace}/pods"

    def claims(self, api=None):
        selector = f"?labelSelector={NODE_POOL_LABEL}={self._pool}"
        claims = (api or self.cluster.api).items(NODE_CLAIMS + selector)
        return {claim["metadata"]["name"]: claim for claim in claims}

    def gpus(self):
        return sum(map(gpus_of, self.claims().values()))

    def pods(self):
        return [
            p
            for p in self.cluster.api.items(self._pods)
            if "deletionTimestamp" not in p["metadata"]
        ]

    def gpus_in_use(self):
        """By workload."""
        used = {}
        for pod in self.pods():
            limits = pod["spec"]["containers"][0]["resources"].get("limits", {})
            if pod["status"]["phase"] == "Running" and GPU in limits:
                name = pod["metadata"]["labels"][WORKLOAD_LABEL]
                used[name] = used.get(name, 0) + int(limits[GPU])
        return used

    def only_one_runs(self, gpus, besides=()):
        """Waits for that, and returns its name."""

        def probe():
            used = self.gpus_in_use()
            return list(used.values()) == [gpus] and next(
                n for n in (*used, None) if n not in besides
            )

        return soon(probe)

    def end_ray_job(self, name):
        self._end(lambda labels: labels.get(JOB_NAME_LABEL) == name)

    def end_volcano_job(self, name):
        self._end(lambda labels: labels[WORKLOAD_LABEL] == name)

    def _end(self, is_meant):
        def running():
            pods = (pod for pod in self.pods() if pod["status"]["phase"] == "Running")
            return [pod["metadata"]["name"] for pod in pods if is_meant(pod["metadata"]["labels"])]

        for name in soon(running):
            self.cluster.api.patch(f"{self._pods}/{name}", ENDED)

    @contextmanager
    def purchases(self):
        """Gathers the GPUs of every node that is launched meanwhile, by its name."""
        bought, over, credentials = {}, threading.Event(), self.cluster.credentials
        api = Api(self.cluster.url, credentials.authority, credentials.token())

        def gather():
            # A claim lasts at least as long as its node takes to boot.
            while not over.wait(0.5):
                bought.update({name: gpus_of(one) for name, one in self.claims(api).items()})

        thread = threading.Thread(target=gather)
        thread.start()
        try:
            yield bought
        finally:
            over.set()
            thread.join()


def gpus_of(claim):
    return int(claim.get("status", {}).get("capacity", {}).get(GPU, 0))
