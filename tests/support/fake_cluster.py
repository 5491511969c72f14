"""A stand-in for an API server that keeps objects, for the commands on a live cluster."""

import json
import re
from contextlib import contextmanager
from copy import deepcopy
from itertools import count

from rayfleet.live.api import plural
from rayfleet.render.publication import KEY, PUBLICATION
from tests.support.local_http import serving
from tests.support.submitting import rendered

NOW = "2026-01-01T00:00:00Z"
_KINDS = ("Namespace", "RayJob", "RayCronJob", "RayCluster", "Queue")
_KINDS += ("ClusterQueue", "LocalQueue", "Cohort", "ResourceFlavor")


class FakeCluster:
    def __init__(self, **sections):
        self.objects, self.asked, self.refusals, self._uids = {}, [], {}, count()
        for manifest in rendered(**sections):
            body = deepcopy(manifest.body)
            if manifest.name == PUBLICATION:
                body["data"] = {KEY: str(body["data"][KEY])}
            if manifest.name == PUBLICATION or manifest.kind in _KINDS:
                self.put(body)

    def put(self, body):
        metadata = body["metadata"]
        key = (plural(body["kind"]), metadata.get("namespace"), metadata["name"])
        uid = self.objects[key]["metadata"]["uid"] if key in self.objects else str(next(self._uids))
        known = {"uid": uid, "resourceVersion": "1", "creationTimestamp": NOW}
        self.objects[key] = body | {"metadata": known | metadata}
        return self.objects[key]

    def named(self, plural):
        return {key[2]: body for key, body in self.objects.items() if key[0] == plural}

    def answer(self, asked):
        self.asked.append(asked)
        parts = asked.path.split("/")[3 if asked.path.startswith("/api/") else 4 :]
        namespace = parts[1] if parts[0] == "namespaces" and parts[2:] else None
        kind, name = [*parts[2 if namespace else 0 :], None][:2]
        if refusal := self.refusals.get((asked.method, kind)) or self.refusals.get("all"):
            return refusal[0], {"message": refusal[1]}
        if kind == "selfsubjectreviews":
            return 201, {"status": {"userInfo": {"username": "arn:aws:sts::1:assumed-role/r/ada"}}}
        if asked.method in ("POST", "PATCH"):
            return 201, self.put(json.loads(asked.body))
        if name is None:
            label = re.split("[=<]", asked.query.get("labelSelector", ""))[0]
            items = [
                body
                for key, body in self.objects.items()
                if key[0] == kind
                and namespace in (None, key[1])
                and (not label or label in body["metadata"].get("labels", {}))
            ]
            return 200, {"items": items}
        read = self.objects.pop if asked.method == "DELETE" else self.objects.get
        found = read((kind, namespace, name), None)
        return (200, found) if found else (404, {"message": "not found"})


def kubeconfig_for(url, folder, namespace="research"):
    path = folder / "kubeconfig"
    context = {"cluster": "a", "user": "a", "namespace": namespace}
    config = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": context}],
        "clusters": [{"name": "a", "cluster": {"server": url}}],
        "users": [{"name": "a", "user": {"token": "the-users-token"}}],
    }
    path.write_text(json.dumps(config))
    return str(path)


@contextmanager
def fake_cluster(folder, monkeypatch, **sections):
    cluster = FakeCluster(**sections)
    with serving(cluster.answer) as url:
        monkeypatch.setenv("KUBECONFIG", kubeconfig_for(url, folder))
        yield cluster
