"""Karmada's real chart, and a stand-in for the kubelet that would run its two API servers."""

import base64
import json
import re
import shutil
from dataclasses import replace

import yaml

from rayfleet.sandbox.control_plane import command_line, scheduler_flags
from rayfleet.sandbox.ports import LOOPBACK, Ports, is_listening
from rayfleet.sandbox.programs.crds import karmada_crd_folder
from rayfleet.sandbox.programs.locate import program_path
from rayfleet.versions import ENVOY_GATEWAY_CHART, KARMADA_CHART, PROMETHEUS_STACK_CHART
from tests.support.charts import real_chart, real_chart_with_dependencies
from tests.support.gateway import envoy_gateway_chart
from tests.support.sandbox import eventually, get_json, kubectl

NAMESPACE = "karmada-system"

# A stand-in for Bitnami's library chart, of which Karmada's uses these two templates.
_COMMON = """
{{- define "common.images.image" -}}
{{ .imageRoot.registry }}/{{ .imageRoot.repository }}:{{ .imageRoot.tag }}
{{- end -}}
{{- define "common.images.pullSecrets" -}}
{{- end -}}
"""


def packaged_chart(folder):
    """In git the chart is version 0.0.0. This stamps a copy, as a release does."""
    shutil.copytree(real_chart(replace(KARMADA_CHART, version="0.0.0")), folder)
    for name, line in (("Chart.yaml", "version: "), ("values.yaml", "karmadaImageVersion: &\\w+ ")):
        text = (folder / name).read_text()
        (folder / name).write_text(
            re.sub(f"(?m)^({line}).*", rf"\g<1>{KARMADA_CHART.version}", text)
        )
    common = folder / "charts" / "common"
    (common / "templates").mkdir(parents=True)
    (common / "Chart.yaml").write_text(
        "{apiVersion: v2, name: common, version: 2.0.0, type: library}"
    )
    (common / "templates" / "_images.tpl").write_text(_COMMON)
    return folder


def run_api_servers(sandbox, folder, port):
    """With the chart's arguments and Secrets, on loopback and on the sandbox's etcd."""
    cluster, aggregated_port = sandbox.cluster(), Ports()["aggregated"]
    kubeconfig = folder / "etc" / "kubeconfig"
    credentials = cluster.credentials
    ours = {
        "bind-address": LOOPBACK,
        "etcd-servers": f"https://{LOOPBACK}:{cluster.ports['etcd']}",
        "etcd-prefix": "/chart",
        "etcd-cafile": credentials.authority,
        "etcd-certfile": credentials.certificate,
        "etcd-keyfile": credentials.key,
        "feature-gates": "WatchList=false",
    }
    confined = {
        "advertise-address": LOOPBACK,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "127.96.0.0/16",
    }
    server = _command(sandbox, folder, "karmada-apiserver", ours | confined | {"secure-port": port})
    aggregated = _command(
        sandbox, folder, "karmada-aggregated-apiserver", ours | {"secure-port": aggregated_port}
    )
    in_cluster = re.compile(r"server: .*")
    kubeconfig.write_text(
        in_cluster.sub(f"server: https://{LOOPBACK}:{port}", kubeconfig.read_text())
    )

    def call(*arguments, **options):
        return kubectl(sandbox, f"--kubeconfig={kubeconfig}", *arguments, **options)

    cluster.spawn("chart-apiserver", [program_path("kube-apiserver"), *server])
    eventually(lambda: call("get", "--raw=/readyz"), timeout=180)
    cluster.spawn("chart-aggregated", [program_path("karmada-aggregated-apiserver"), *aggregated])
    interpreters = "config.karmada.io_resourceinterpretercustomizations.json"
    call("create", f"--filename={karmada_crd_folder() / interpreters}")
    eventually(lambda: is_listening(aggregated_port), timeout=180)
    _apply_api_service(sandbox, call, aggregated_port)
    # Pulumi deletes in the foreground, which takes a garbage collector.
    collector = {**scheduler_flags(kubeconfig), "controllers": "garbagecollector"}
    cluster.spawn("chart-gc", command_line(program_path("kube-controller-manager"), collector))
    return call


def _command(sandbox, folder, name, overrides):
    def read(what):
        return get_json(sandbox, what, f"--namespace={NAMESPACE}")

    pod = eventually(lambda: read(f"deployment/{name}"), timeout=240, interval=2)
    pod = pod["spec"]["template"]["spec"]
    secrets = {volume["name"]: volume["secret"]["secretName"] for volume in pod["volumes"]}
    (container,) = pod["containers"]
    for mount in container["volumeMounts"]:
        target = folder / mount["mountPath"].lstrip("/")
        for key, data in read(f"secret/{secrets[mount['name']]}")["data"].items():
            path = target if mount.get("subPath") else target / key
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(base64.b64decode(data))
    words = (word.replace("=/etc/", f"={folder}/etc/") for word in container["command"][1:])
    flags = dict(word.removeprefix("--").split("=", 1) for word in words) | overrides
    return [f"--{flag}={value}" for flag, value in flags.items()]


def _apply_api_service(sandbox, call, port):
    """The chart's own objects, which its Job would apply, pointed at loopback."""
    files = get_json(sandbox, "configmap/karmada-static-resources", f"--namespace={NAMESPACE}")
    found = [item for text in files["data"].values() for item in yaml.safe_load_all(text) if item]
    items = [item for item in found if item["kind"] in ("Namespace", "Service", "APIService")]
    for item in items:
        if item["kind"] == "Service":
            item["spec"]["externalName"] = "localhost"
        elif item["kind"] == "APIService":
            item["spec"]["service"]["port"] = port
    items.sort(key=lambda item: item["kind"] != "Namespace")
    call(
        "apply",
        "--filename=-",
        stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}),
    )


def packaged(chart, folder):
    """Any pinned chart as Helm can render it, under `folder` if a checkout needs additions."""
    if chart == KARMADA_CHART:
        return packaged_chart(folder / chart.name)
    if chart == ENVOY_GATEWAY_CHART:
        return envoy_gateway_chart(folder)
    if chart == PROMETHEUS_STACK_CHART:
        return real_chart_with_dependencies(chart, folder)
    return real_chart(chart)
