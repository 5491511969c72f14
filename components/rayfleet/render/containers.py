"""The fields of a container that follow from its settings alone."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy

from rayfleet.render.bundle import Data
from rayfleet.render.objects import present
from rayfleet.render.patch import merged
from rayfleet.spec.containers import ContainerSpec, EnvFromSpec, port_number


def literal(text: str) -> str:
    """Keeps the kubelet from reading `$(NAME)` and `$$` in a command or a variable."""
    return re.sub(r"\$(?=[$(])", "$$", text)


def command_fields(command: Iterable[str], args: Iterable[str]) -> Data:
    return present(command=list(map(literal, command)), args=list(map(literal, args)))


def container_fields(spec: ContainerSpec) -> Data:
    return present(
        imagePullPolicy=spec.image_pull_policy,
        envFrom=env_from(spec.env_from),
        ports=named_ports(dict(sorted(spec.ports.items()))),
        lifecycle=deepcopy(spec.lifecycle),
        startupProbe=deepcopy(spec.startup_probe),
        readinessProbe=deepcopy(spec.readiness_probe),
        livenessProbe=deepcopy(spec.liveness_probe),
        securityContext=_security_context(spec.security_context),
    )


def named_ports(ports: Mapping[str, int | str]) -> list[Data]:
    return [
        present(
            name=name, containerPort=port_number(port), protocol=str(port).partition("/")[2] or None
        )
        for name, port in ports.items()
    ]


def env_from(sources: Iterable[EnvFromSpec]) -> list[Data]:
    return list(map(_env_from, sources))


def _env_from(source: EnvFromSpec) -> Data:
    reference = present(name=source.secret or source.config_map, optional=source.optional or None)
    return {
        "secretRef" if source.secret else "configMapRef": reference,
        **present(prefix=source.prefix),
    }


def _security_context(stated: Data) -> Data:
    # The API server refuses allowPrivilegeEscalation: false beside these.
    escalates = stated.get("privileged") or "SYS_ADMIN" in str(stated.get("capabilities"))
    context: Data = merged({} if escalates else {"allowPrivilegeEscalation": False}, stated)
    return context
