"""What keeps an engine from starting on any number of GPUs: images, probes and Services."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.model.accessors import items, known, known_texts, script_of
from rayfleet.checks.model.llm.containers import (
    DEFAULT_PORT,
    SERVING_KINDS,
    VllmContainer,
    vllm_containers,
)
from rayfleet.checks.model.llm.ray_serve import (
    LLM_MODULE,
    is_llm_application,
)
from rayfleet.checks.model.llm.weights import download_size
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.serve_schema import applications_of
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.images import ImageRef

_PLAIN_RAY = re.compile(r"(.*/)?(rayproject|anyscale)/ray(-ml)?")
_INSTALLERS = ("pip", "uv", "conda", "py_executable", "image_uri", "container")
# Compiling and capturing graphs, after the weights are read from a quick disk or network.
_START_SECONDS, _BYTES_A_SECOND = 120, 500e6


@rule("llm/engine-not-in-image", kinds.RAY_SERVICE)
def engine_not_in_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An application of Ray Serve LLM runs on an image that has vLLM.

    `rayproject/ray` has none, so the application fails as it is imported. That can happen on any
    pod, the head too.
    """
    for application in filter(is_llm_application, applications_of(subject)):
        if any(application["runtime_env"][key] for key in _INSTALLERS):
            continue
        groups = cluster_of(subject).groups
        lacking = [
            group
            for group in groups
            if _PLAIN_RAY.fullmatch(ImageRef.parse(known(group.container["image"])).name)
            and "install" not in f"{script_of(group.container)} {group.container['lifecycle'].raw}"
        ]
        for group in lacking[:1]:
            yield (error if len(lacking) == len(groups) else warning)(
                group.container["image"],
                f"{group.container['image'].raw} has no vLLM, which {LLM_MODULE} imports.",
                "Use rayproject/ray-llm in every group. In a stack file, `llm` chooses it.",
            )
        return


@rule("llm/server-cannot-start", *SERVING_KINDS, needs_others=True)
def server_cannot_start(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Kubernetes lets vLLM's server start: no probe ends it early, and no Service sets its port.

    The server opens its port only after the model has loaded, which takes minutes. A Service named
    `vllm` gives every pod of its namespace the variable VLLM_PORT, as an address.
    """
    for server in vllm_containers(subject, scope):
        container, name = server.container, server.engine.name
        probe = container["startupProbe"] or container["livenessProbe"]
        period, failures = probe["periodSeconds"].integer(), probe["failureThreshold"].integer()
        seconds = (probe["initialDelaySeconds"].integer() or 0) + (period or 10) * (failures or 3)
        needed = _START_SECONDS + (download_size(server.engine) or 0) / _BYTES_A_SECOND
        if (probe["httpGet"] or probe["tcpSocket"]) and seconds <= needed:
            yield warning(
                probe,
                f"{probe.path[-1]} restarts {name} after {seconds} s, while it may still load.",
                "Give a startupProbe whose failureThreshold x periodSeconds is 10 minutes or more.",
            )
        yield from _services(server, subject, scope)
        service = scope.find("Service", "vllm", subject.namespace)
        has_links = server.pod["enableServiceLinks"].flag() is not False
        is_linked = service and has_links and service.body["spec"]["clusterIP"].raw != "None"
        if (
            is_linked
            and "VLLM_PORT" not in server.engine.env
            and "unset" not in script_of(container)
        ):
            yield warning(
                server.pod["enableServiceLinks"],
                f"The Service vllm sets VLLM_PORT to an address, and {name} reads it as a number.",
                "Set enableServiceLinks: false, or rename the Service.",
            )


def _services(server: VllmContainer, subject: Subject, scope: Scope) -> Iterator[Fault]:
    port = server.engine.number("port", DEFAULT_PORT)
    if port is None or server.pod["containers"][1]:
        return
    container = server.container
    labels = known_texts(subject.body["spec"]["template"]["metadata"]["labels"]).items()
    for service in scope.of_kind("Service") if labels else ():
        spec = service.body["spec"]
        selector = known_texts(spec["selector"]).items()
        if not (selector and selector <= labels and service.namespace == subject.namespace):
            continue
        if not (container["readinessProbe"] or container["startupProbe"]):
            message = f"{service} sends requests to {server.engine.name} while it still loads."
            yield warning(container["readinessProbe"], message, "Probe /health for readiness.")
        targets = [(one["targetPort"] or one["port"]).raw for one in items(spec["ports"])]
        # Where the container declares ports, other rules compare them with both sides.
        is_plain = not container["ports"] and all(type(target) is int for target in targets)
        if is_plain and targets and port not in targets:
            yield warning(
                server.engine.where("port"),
                f"{server.engine.name} listens on {port:g}, and {service} leads to {targets[0]}.",
                "Make --port and the Service's targetPort the same.",
            )
