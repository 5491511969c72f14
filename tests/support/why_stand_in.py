"""A stand-in for a cluster of model-written objects, on which to ask why."""

from rayfleet.live.api import ForbiddenError
from rayfleet.live.explanation import explain
from tests.support.observed import StandInCluster, pod, ray_cluster

FULL = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu."
GPU = {"limits": {"nvidia.com/gpu": 4}}


class Cluster(StandInCluster):
    """With other objects, by kind. A kind that maps to None is forbidden."""

    namespace = "ml"

    def __init__(self, pods, subject=None, events=(), log="", **kinds):
        super().__init__(lambda _: pods, subject, lambda _: events, log=log)
        self._kinds = kinds

    def items(self, api_version, kind, namespace, **selectors):
        if kind not in self._kinds:
            return super().items(api_version, kind, namespace, **selectors)
        if self._kinds[kind] is None:
            raise ForbiddenError("These credentials may not.")
        return [{"kind": kind} | one for one in self._kinds[kind]]

    def get(self, api_version, kind, namespace, name):
        found = (one for one in self._kinds.get(kind) or () if one["metadata"]["name"] == name)
        return next(found, None) or super().get(api_version, kind, namespace, name)

    def why(self):
        return explain(self, self.subject)


def pending_head(*events, message=FULL, **kinds):
    subject = ray_cluster()
    subject["spec"]["headGroupSpec"] = {"template": {"spec": {}}}
    head = pod(unscheduled=message) | {"kind": "Pod"}
    head["spec"]["containers"][0]["resources"] = GPU
    return Cluster([head], subject, events, **kinds)
