"""Containers' names, images, ports, probes and environment."""

import re
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import (
    Pod,
    containers_of,
    having,
    known,
    mapping,
    name_of,
    pods_of,
    repeats,
)
from rayfleet.checks.model.kubernetes.syntax import is_placeholder
from rayfleet.checks.model.kubernetes.targets import RAY_METRICS_PORT
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import WORKLOAD_KINDS
from rayfleet.conventions.images import is_image_reference
from rayfleet.conventions.names import DNS_LABEL_FORM, is_dns_label, is_port_name
from rayfleet.wording import listed

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_EXPANSION = re.compile(r"(?<!\$)\$\((\w+)\)")
_ENV_FIELD = re.compile(
    r"metadata\.(?:name|namespace|uid|(?:labels|annotations)\['.+'\])"
    r"|spec\.(?:nodeName|serviceAccountName|host)|status\.(?:host|pod)IPs?"
)
# OpenShift fills in the images that this annotation names.
_TRIGGERS = "image.openshift.io/triggers"


@rule("kubernetes/invalid-container-name", *WORKLOAD_KINDS)
def invalid_container_name(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod's containers, init containers included, have distinct names that are DNS labels."""
    for pod in pods_of(subject):
        seen = set()
        for container in pod.containers:
            name = name_of(container)
            if name and name in seen:
                message = f"Duplicate container name '{name}', so the pod is refused."
                yield error(container["name"], message, "Rename one of them.")
            elif name and not is_dns_label(name) and not is_placeholder(name):
                message = (
                    f"Container name '{name}' is not an RFC 1123 label, so the pod is refused."
                )
                yield error(container["name"], message, f"Use {DNS_LABEL_FORM}.")
            seen.add(name)


@rule("kubernetes/invalid-image", *WORKLOAD_KINDS)
def invalid_image(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Every container has an image, written as `registry/repository:tag`.

    Without one the pod is refused. A malformed one is accepted and stays in InvalidImageName.
    """
    for container in containers_of(subject):
        at = container["image"]
        image = known(at)
        if _TRIGGERS in mapping(subject.body["metadata"]["annotations"]) and not image.strip():
            continue
        if at.raw in (None, "") and mapping(container):
            yield warning(
                at,
                f"Container '{name_of(container)}' has no image, so the pod is refused unless a "
                "patch or a webhook supplies one.",
                "Set image.",
            )
        elif image and not is_image_reference(image) and not is_placeholder(image):
            # A name in capitals is one that Kustomize or a script will replace.
            report = warning if re.search("[A-Z]{3}", image) else error
            yield report(
                at,
                "The image is not a valid reference (InvalidImageName).",
                "Write registry/repository:tag, with a lower-case repository and no https://, "
                "space or empty tag.",
            )


@rule("kubernetes/invalid-port", *WORKLOAD_KINDS)
def invalid_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A container's ports are from 1 to 65535, with distinct names of at most 15 characters."""
    for pod in pods_of(subject):
        for ports in having(pod.containers, "ports"):
            seen: set[str] = set()
            for port in ports:
                yield from _port_faults(pod, port, seen)


def _port_faults(pod: Pod, port: Field, seen: set[str]) -> Iterator[Fault]:
    name, number = name_of(port), port["containerPort"].integer()
    if name and name in seen:
        message = f"Duplicate port name '{name}', so the pod is refused."
        yield error(port["name"], message, "Give each port its own name.")
    elif name and not is_port_name(name) and not is_placeholder(name):
        yield error(
            port["name"],
            f"Port name '{name}' ({len(name)} characters) is invalid, so the pod is refused.",
            "Use no more than 15 lower-case letters, digits and single '-', with a letter.",
        )
    seen.add(name)
    if number is not None and not 0 < number < 65536:
        message = f"containerPort {number} is out of range, so the pod is refused."
        yield error(port["containerPort"], message, "Use 1 to 65535.")
    host = port["hostPort"].integer() if "hostPort" in mapping(port) else None
    if host and host != number and pod.spec["hostNetwork"].flag():
        message = f"With hostNetwork, hostPort {host} must match containerPort {number}."
        yield error(port["hostPort"], message, "Remove hostPort.")


@rule("kubernetes/port-used-twice", *WORKLOAD_KINDS)
def port_used_twice(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """No two containers of a pod listen on one port.

    They share one network namespace, so the second fails with "address already in use".
    """
    for pod in pods_of(subject):
        if len(pod.containers) < 2:
            continue
        owners: dict[tuple[int | None, str], str] = {}
        for container in pod.spec["containers"]:
            for port in container["ports"]:
                number, name = port["containerPort"].integer(), name_of(container)
                first = owners.setdefault((number, known(port["protocol"]) or "TCP"), name)
                if number and first != name:
                    message = f"Containers '{first}' and '{name}' both declare port {number}."
                    yield warning(port["containerPort"], message, "Move one to another port.")


def _probes(pod: Pod) -> Iterator[tuple[Field, str, Field]]:
    for container in pod.containers:
        for kind in _PROBES:
            if mapping(container).get(kind) is not None:
                yield container, kind, container[kind]


@rule("kubernetes/invalid-probe", *WORKLOAD_KINDS)
def invalid_probe(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A probe has exactly one handler, and only settings that its kind allows.

    KubeRay does not merge a partial probe with its own: one that only sets timeouts is refused.
    """
    for pod in pods_of(subject):
        for container, kind, probe in _probes(pod):
            handlers = [name for name in _HANDLERS if probe[name]]
            if type(probe.raw) is dict and len(handlers) != 1:
                yield error(
                    probe,
                    f"{kind} has {len(handlers)} handlers, so the pod is refused.",
                    f"Give it exactly one of {listed(_HANDLERS)}.",
                )
            if kind != "readinessProbe" and (probe["successThreshold"].integer() or 1) != 1:
                message = f"successThreshold of a {kind} must be 1, so the pod is refused."
                yield error(probe["successThreshold"], message, "Remove it.")
            if "initContainers" in container.path and container["restartPolicy"].text() != "Always":
                message = f"An init container may not have a {kind}, so the pod is refused."
                yield error(probe, message, "Remove it, or set restartPolicy: Always (a sidecar).")


@rule("kubernetes/probe-on-unknown-port", *WORKLOAD_KINDS)
def probe_on_unknown_port(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A probe's named port is declared by the same container.

    Otherwise the kubelet cannot run the probe. A number in quotes is a name, and an invalid one.
    """
    for pod in pods_of(subject):
        for container, kind, probe in _probes(pod):
            at = probe["httpGet"]["port"] or probe["tcpSocket"]["port"]
            name = known(at)
            declared = [port["name"].text() or "" for port in container["ports"]]
            if pod.is_ray_container(container):
                declared.append(RAY_METRICS_PORT[0])
            if name and name not in declared and not is_placeholder(name):
                yield error(
                    at,
                    f"{kind} names port '{name}', which container '{name_of(container)}' does not "
                    f"declare (it has: {listed(filter(None, declared), empty='none')}).",
                    "Remove the quotes." if name.isdigit() else "Declare it, or use its number.",
                )


@rule("kubernetes/invalid-env", *WORKLOAD_KINDS)
def invalid_env(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable has a value or one source, and a fieldRef names a field that pods offer."""
    for variables in having(containers_of(subject), "env"):
        for variable in variables:
            if not mapping(variable).get("valueFrom"):
                continue
            source = variable["valueFrom"]
            sources = sum(value is not None for value in mapping(source).values())
            if sources + (variable["value"].raw not in (None, "")) > 1:
                yield error(
                    source,
                    f"{name_of(variable)} has more than one of value and the sources in "
                    "valueFrom, so the pod is refused.",
                    "Keep one.",
                )
            at = source["fieldRef"]["fieldPath"]
            if known(at) and not _ENV_FIELD.fullmatch(known(at)):
                yield error(
                    at,
                    f"fieldPath '{at.raw}' is not supported in env, so the pod is refused.",
                    "Use metadata.name, .namespace, .uid, .labels['key'], .annotations['key'], "
                    "spec.nodeName, spec.serviceAccountName, status.hostIP or status.podIP.",
                )


@rule("kubernetes/env-order", *WORKLOAD_KINDS, superseded_by=("schema/invalid-value",))
def env_order(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A variable is set once, and before any `$(NAME)` that refers to it.

    The last of two wins, and a reference to a later variable stays as literal text.
    """
    for field in having(containers_of(subject), "env"):
        variables = list(field)
        for variable in repeats(variables, name_of):
            message = f"{name_of(variable)} is set twice, and this one hides the first."
            yield warning(variable["name"], message, "Remove one.")
        positions = {name_of(v): index for index, v in reversed(list(enumerate(variables)))}
        for index, variable in enumerate(variables):
            for name in _EXPANSION.findall(known(variable["value"])):
                if positions.get(name, -1) > index:
                    yield warning(
                        variable["value"],
                        f"{name_of(variable)} refers to $({name}), which is defined after it, so "
                        "it is not expanded.",
                        f"Move {name} above it.",
                    )
