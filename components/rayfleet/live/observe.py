"""Reads a Ray workload, its pods, its events and its PodGroup from the API server."""

import json
from contextlib import suppress
from typing import Any

import urllib3
from kubernetes import client

from rayfleet.errors import RayfleetError
from rayfleet.live.diagnosis import Observation, cluster_name_of, gang_name_of
from rayfleet.live.kubeconfig import api_client
from rayfleet.live.wait import UnreachableError
from rayfleet.render.bundle import Data

_REQUEST = {"_preload_content": False, "_request_timeout": 20}
_FORBIDDEN, _NOT_FOUND = 403, 404


class Observer:
    def __init__(self, kubeconfig: str | None, context: str | None, namespace: str) -> None:
        api = api_client(kubeconfig, context)
        self._core = client.CoreV1Api(api)
        self._custom = client.CustomObjectsApi(api)
        self._namespace = namespace

    def observe(self, kind: str, name: str) -> Observation:
        workload = self._custom_object("ray.io/v1", f"{kind.lower()}s", name)
        if workload is None:
            raise RayfleetError(
                f"{kind} {self._namespace}/{name} is gone from the cluster. Run `pulumi up "
                "--refresh` to make it again."
            )
        cluster_name = cluster_name_of(workload)
        if cluster_name is None:
            return Observation(workload, warnings=self._warnings(workload))
        owners = [workload]
        if kind != "RayCluster":
            owners += filter(None, [self._custom_object("ray.io/v1", "rayclusters", cluster_name)])
        pods = self._list("pod", label_selector=f"ray.io/cluster={cluster_name}")
        warnings = [event for owner in owners for event in self._warnings(owner)]
        return Observation(workload, owners[-1], pods, warnings, self._gang(pods))

    # Events and the PodGroup only add detail, so a role that may not read them can still wait.
    def _warnings(self, owner: Data) -> list[Data]:
        selector = f"involvedObject.uid={owner['metadata']['uid']},type=Warning"
        with suppress(RayfleetError):
            return self._list("event", field_selector=selector)
        return []

    def _gang(self, pods: list[Data]) -> Data | None:
        with suppress(RayfleetError):
            if name := gang_name_of(pods):
                return self._custom_object("scheduling.volcano.sh/v1beta1", "podgroups", name)
        return None

    def _custom_object(self, api_version: str, plural: str, name: str) -> Data | None:
        group, version = api_version.split("/")
        read = self._custom.get_namespaced_custom_object
        return _call(read, group, version, self._namespace, plural, name)

    def _list(self, kind: str, **selectors: str) -> list[Data]:
        found = _call(getattr(self._core, f"list_namespaced_{kind}"), self._namespace, **selectors)
        return list(found["items"]) if found else []


def _call(method: Any, *arguments: str, **options: str) -> Data | None:
    try:
        found: Data = json.loads(method(*arguments, **options, **_REQUEST).data)
    except client.ApiException as error:
        if error.status == _NOT_FOUND:
            return None
        if error.status == _FORBIDDEN:
            raise RayfleetError(
                "Waiting needs to read Ray objects and pods, which these credentials may not. "
                "Grant that, or set wait: false."
            ) from None
        raise UnreachableError(f"the API server answered {error.status} {error.reason}") from None
    except urllib3.exceptions.HTTPError:
        raise UnreachableError("the API server does not answer") from None
    return found
