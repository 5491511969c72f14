"""Envoy Gateway's real chart, and a stand-in for its controller, since no container runs."""

import json
import shutil
import threading
from contextlib import contextmanager, suppress
from string import Template
from subprocess import TimeoutExpired

import pytest

from rayfleet.versions import ENVOY_GATEWAY_CHART
from tests.support.ray_dashboard import add_stand_in_endpoint
from tests.support.sandbox import get_json, kubectl
from tests.support.stacks import UPSTREAM


def envoy_gateway_chart(folder):
    """A copy with the version and the image that upstream's release fills in."""
    checkout = UPSTREAM / "envoy-gateway" / "charts" / "gateway-helm"
    if not checkout.is_dir():
        pytest.skip("needs envoyproxy/gateway in ../src/envoy-gateway")
    chart, version = shutil.copytree(checkout, folder / checkout.name), ENVOY_GATEWAY_CHART.version
    values = Template((chart / "values.tmpl.yaml").read_text()).safe_substitute(
        GatewayImage=f"docker.io/envoyproxy/gateway:{version}",
        GatewayImagePullPolicy="IfNotPresent",
    )
    (chart / "values.yaml").write_text(values)
    metadata = chart / "Chart.yaml"
    metadata.write_text(metadata.read_text().replace("v0.0.0-latest", version))
    return chart


def _holding(*types):
    known = {"status": "True", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return [known | {"type": name, "reason": name} for name in types]


def accept_gateway(sandbox, service, namespace):
    """Reports what a controller would, for the Gateway and the route that KubeRay has made."""
    parent = {
        "parentRef": {"name": f"{service}-gateway"},
        "controllerName": "example.com/stand-in",
        "conditions": _holding("Accepted", "ResolvedRefs"),
    }
    for target, status in {
        f"gateway/{service}-gateway": {"conditions": _holding("Accepted", "Programmed")},
        f"httproute/{service}-httproute": {"parents": [parent]},
    }.items():
        options = ["--subresource=status", "--type=merge", f"--namespace={namespace}"]
        kubectl(sandbox, "patch", target, *options, "--patch", json.dumps({"status": status}))


@contextmanager
def endpoints_for_each_cluster(sandbox, namespace):
    """Under an incremental upgrade each cluster has a Serve Service, with a random name."""
    ended, served = threading.Event(), set()

    def serve():
        while not ended.wait(2):
            # kubectl can fail while the API server takes in megabytes of new CRDs.
            with suppress(AssertionError, TimeoutExpired):
                clusters = get_json(sandbox, "rayclusters", f"--namespace={namespace}")
                for name in {cluster["metadata"]["name"] for cluster in clusters} - served:
                    add_stand_in_endpoint(sandbox, name, namespace)
                    served.add(name)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
