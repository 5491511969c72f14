"""Whether a container's program can reach others, and be reached."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import items, known, name_of, namespace_of, pods_of
from rayfleet.checks.model.kubernetes.commands import Process, flags_of, processes_of
from rayfleet.checks.model.kubernetes.network_policies import DNS, Fence, Peer, policies_in
from rayfleet.checks.model.llm.containers import vllm_containers
from rayfleet.checks.model.scripts import ANY_NAME
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS


class _Server(NamedTuple):
    """One that listens on loopback unless it is told otherwise."""

    port: int
    variables: str
    """How the names of the variables start that can configure it."""


_SERVERS = {
    ("sglang.launch_server",): _Server(30000, "SGLANG_HOST"),
    ("sglang", "serve"): _Server(30000, "SGLANG_HOST"),
    ("trtllm-serve",): _Server(8000, "TRTLLM_HOST"),
    ("uvicorn",): _Server(8000, "UVICORN_"),
    ("mlflow", "server"): _Server(5000, "MLFLOW_HOST"),
}
_MENTIONED = re.compile("|".join(re.escape(words[0]) for words in _SERVERS))
_OTHER_SETTINGS = {"config", "uds", "fd", "env_file"}
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_NOT_RAY = [kind for kind in WORKLOAD_KINDS if kind not in kinds.RAY_KINDS]


@rule("kubernetes/server-out-of-reach", *_NOT_RAY, needs_others=True)
def server_out_of_reach(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A server listens on the pod's address, and on the port that is probed.

    SGLang, TensorRT-LLM, uvicorn and MLflow listen only on loopback by default.
    """
    for process in processes_of(subject, scope):
        if not process.mentions(_MENTIONED) or ANY_NAME in process.env:
            continue
        pod = process.pod
        # A sidecar may listen in the server's place.
        if len(pod.containers) > 1 and (
            pod.spec["containers"][1] or any(one["restartPolicy"] for one in pod.containers)
        ):
            continue
        started = [
            (words[0], server, arguments)
            for command in process.commands
            for words, server in _SERVERS.items()
            if "install" not in command.words and (arguments := command.after(*words))
        ]
        if len(started) == 1:
            yield from _address(process, *started[0])


def _address(process: Process, name: str, server: _Server, arguments: list[str]) -> Iterator[Fault]:
    flags, container = flags_of(arguments), process.container
    is_set_otherwise = any(key.startswith(server.variables) for key in process.env)
    is_open_ended = any(word.startswith("$") and word not in flags.values() for word in arguments)
    if is_set_otherwise or is_open_ended or flags.keys() & _OTHER_SETTINGS:
        return
    handlers = [container[kind]["httpGet"] or container[kind]["tcpSocket"] for kind in _PROBES]
    probed = [one["port"] for one in handlers if one and not one["host"]]
    report = warning if process.has_shell or not probed else error
    port = flags.get("port", str(server.port))
    if flags.get("host", "localhost") in ("localhost", "127.0.0.1"):
        if probed or items(container["ports"]):
            message = f"{name} listens only on loopback, where no probe or Service reaches it."
            yield report(process.at, message, "Pass --host 0.0.0.0.")
    elif port.isdecimal():
        named = {name_of(one): one["containerPort"].raw for one in items(container["ports"])}
        for at in probed[:1]:
            if type(number := named.get(known(at), at.raw)) is int and str(number) != port:
                message = f"The probe asks port {number}, and {name} listens on {port}."
                yield warning(at, message, f"Pass --port {number}.")


@rule("kubernetes/policy-blocks-egress", *_NOT_RAY, needs_others=True)
def policy_blocks_egress(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod whose egress is restricted can reach DNS, and vLLM the hub that has its model.

    A policy that opens nothing at all is taken as meant, unless the pod downloads a model.
    """
    for pod in pods_of(subject) if scope.derived(policies_in) and not subject.implied else ():
        labels = pod.template.template["metadata"]["labels"].texts()
        fence = Fence(namespace_of(subject), labels, "egress", scope)
        if not fence.sources:
            continue
        under = f"Under {', '.join(fence.sources[:3])},"
        models = [
            server.engine.model
            for server in vllm_containers(subject, scope)
            if re.fullmatch(r"\w[\w.-]*/[\w.-]+", server.engine.model)
            and not re.search("OFFLINE|ENDPOINT|(?i:proxy)", " ".join(server.engine.env))
            and not any(v["persistentVolumeClaim"] or v["hostPath"] for v in server.pod["volumes"])
        ]
        if (fence.rules or models) and fence.blocks(DNS, 53, 5353, protocol="UDP"):
            message = f"{under} its egress excludes DNS (UDP port 53), so no name resolves."
            yield warning(pod.spec, message, "Add an egress rule for port 53, UDP and TCP.")
            return
        if models and fence.blocks(Peer(is_pod=False), 443):
            message = f"{under} vLLM cannot download {models[0]}."
            yield warning(pod.spec, message, "Open port 443, or put the model on a volume.")
            return
