"""One engine on several pods, through Ray or through vLLM's own `--nnodes`."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.llm_groups import pods_and_gpus
from rayfleet.checks.model.accessors import known, known_texts
from rayfleet.checks.model.kubernetes.commands import flags_of, processes_of
from rayfleet.checks.model.llm.containers import (
    SERVING_KINDS,
    VllmContainer,
    vllm_containers,
)
from rayfleet.checks.model.llm.engine import PARALLEL_SIZES
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject

_GROUP = "leaderworkerset.x-k8s.io/LeaderWorkerSet"
_GROUP_NAME = "leaderworkerset.sigs.k8s.io/name"
_TENSOR = PARALLEL_SIZES[0]
_NAMES_ITS_BACKEND_SINCE = (0, 13, 0)


@rule("llm/nodes-disagree", *SERVING_KINDS, needs_others=True)
def nodes_disagree(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An engine on several pods waits for as many as there are, and each knows its part.

    With `--nnodes`, all have the first one's address, and the others are `--headless`. Under Ray,
    the first rank runs beside the server, and from vLLM 0.13 on the backend must be named.
    """
    for server in vllm_containers(subject, scope):
        yield from _group(server, scope)


def _group(server: VllmContainer, scope: Scope) -> Iterator[Fault]:
    engine, subject = server.engine, server.process.subject
    if server.joins_ray and "RAY_ADDRESS" not in engine.env:
        yield from _driver(server)
    pods, _ = pods_and_gpus(subject) or (0, 0)
    nodes = engine.count("nnodes") or 1
    awaited = {"--nnodes": nodes}
    for command in server.process.commands:
        if re.fullmatch(r"[0-9]{1,5}", size := flags_of(command.words).get("ray_cluster_size", "")):
            awaited["--ray_cluster_size"] = int(size)
    for flag, count in awaited.items():
        if 0 < pods < count or (1 < count < pods and subject.body["spec"]["leaderWorkerTemplate"]):
            yield (error if subject.kind != kinds.STATEFUL_SET and count > pods else warning)(
                engine.where("nnodes"),
                f"{engine.name} has {flag} {count}, and its group has the size {pods}.",
                "Make them the same.",
            )
    if nodes > 1:
        yield from _nodes(server, nodes, scope)


def _driver(server: VllmContainer) -> Iterator[Fault]:
    engine, backend = server.engine, "distributed_executor_backend"
    limits = server.container["resources"]["limits"]
    if server.is_ray_node and limits and not any("/" in str(name) for name, _ in limits.entries()):
        if server.is_official or cluster_of(server.process.subject).workers:
            message = f"{engine.name} runs its first rank in its own pod, which has no GPU."
            yield warning(limits, message, "Give this pod a GPU too.")
    elif engine.least_ranks > (server.gpus or engine.least_ranks) and engine.is_complete:
        is_new = engine.is_latest or (engine.version or ()) >= _NAMES_ITS_BACKEND_SINCE
        if is_new and backend not in engine.options and "nnodes" not in engine.options:
            yield (warning if engine.is_latest else error)(
                engine.where(_TENSOR),
                f"{engine.name} has more ranks than this pod has GPUs, and this release no longer "
                "turns to Ray by itself.",
                f"Pass {engine.spelt(backend)} ray.",
            )


def _nodes(server: VllmContainer, nodes: int, scope: Scope) -> Iterator[Fault]:
    engine, at = server.engine, server.engine.where("nnodes")
    world = (engine.ranks or 0) * (engine.count("data_parallel_size") or 0)
    rank = engine.number("node_rank", 0)
    if engine.text("distributed_executor_backend") == "ray":
        yield error(at, "vLLM refuses --nnodes with the backend ray.", "Keep one of the two.")
    elif world % nodes:
        message = f"{engine.name} has {world} ranks, which --nnodes {nodes} does not divide."
        yield error(at, message, "Change the parallel sizes.")
    elif rank and rank >= nodes:
        yield error(at, f"--node-rank {rank:g} is not below --nnodes {nodes}.", "Count from 0.")
    elif engine.is_complete and engine.text("master_addr") in ("", "localhost", "127.0.0.1"):
        if rank != 0 or len(processes_of(server.process.subject, scope)) == 1:
            message = f"{engine.name} meets its other nodes on loopback, so each waits by itself."
            yield warning(at, message, "Pass the first pod's address as --master-addr.")
    elif rank and engine.is_complete and "headless" not in engine.options and world == engine.ranks:
        message = f"{engine.name} is not the first node, and starts an API server of its own."
        yield warning(at, message, "Pass --headless.")


@rule("llm/group-never-ready", _GROUP, kinds.STATEFUL_SET, needs_others=True)
def group_never_ready(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """The pods of one engine do not wait for the first to be ready, and only that one is asked.

    The first opens its port once all have joined. So they start in parallel, find it by a name
    that is published before it is ready, and have no HTTP probe or Service of their own.
    """
    spec = subject.body["spec"]
    for server in vllm_containers(subject, scope):
        engine, container = server.engine, server.container
        is_on_ray = server.joins_ray and engine.least_ranks > (server.gpus or engine.least_ranks)
        if not (is_on_ray or (engine.count("nnodes") or 1) > 1 or "headless" in engine.options):
            continue
        probes = [container[kind] for kind in ("readinessProbe", "startupProbe", "livenessProbe")]
        asking = [one for one in probes if one["httpGet"] or one["tcpSocket"]]
        if "headless" in engine.options:
            if asking and not server.pod["containers"][1]:
                message = "With --headless vLLM serves no HTTP, so this probe never passes."
                yield warning(asking[0], message, "Remove it from the workers.")
            continue
        if subject.kind == _GROUP:
            yield from _services(server, scope)
        if not asking or asking[0].path[-1] == "livenessProbe":
            continue
        waits = f"{engine.name} is ready only once the other pods have joined"
        if spec["startupPolicy"].raw == "LeaderReady":
            message = f"{waits}, and they start only once it is ready."
            yield warning(spec["startupPolicy"], message, "Use LeaderCreated.")
        elif subject.kind == kinds.STATEFUL_SET:
            service = scope.find("Service", known(spec["serviceName"]), subject.namespace)
            if spec["podManagementPolicy"].text() != "Parallel":
                message = f"{waits}, and they start only once it is ready."
                yield warning(spec["podManagementPolicy"], message, "Set it to Parallel.")
            if service and not service.body["spec"]["publishNotReadyAddresses"].flag():
                message = f"{waits}, and until then {service} gives it no name."
                yield warning(spec["serviceName"], message, "Set publishNotReadyAddresses there.")


def _services(server: VllmContainer, scope: Scope) -> Iterator[Fault]:
    subject = server.process.subject
    group = subject.body["spec"]["leaderWorkerTemplate"]
    workers = group["workerTemplate"]
    is_external = any(option.startswith("data_parallel") for option in server.engine.options)
    if (
        not group["leaderTemplate"]
        or is_external
        or workers["spec"]["containers"][0]["readinessProbe"]
    ):
        return
    labels = known_texts(workers["metadata"]["labels"]) | {_GROUP_NAME: subject.name}
    for service in scope.of_kind("Service"):
        spec = service.body["spec"]
        selector = known_texts(spec["selector"])
        is_near = service.namespace == subject.namespace and spec["clusterIP"].raw != "None"
        if is_near and selector and selector.items() <= labels.items():
            message = f"{service} also selects the workers, which serve nothing."
            yield warning(workers["metadata"], message, "Select a label that only the leader has.")
