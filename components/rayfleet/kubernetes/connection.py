"""The connection settings of a resource's Kubernetes provider, for code that calls the cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pulumi

from rayfleet.errors import RayfleetError

if TYPE_CHECKING:
    from rayfleet.live.api import ApiServer

_SETTINGS = ("kubeconfig", "context", "renderDirectory")


@dataclass(frozen=True)
class Connection:
    kubeconfig: pulumi.Input[str | None]
    """The file's text or its path; None for the ambient one."""
    context: pulumi.Input[str | None]
    render_directory: pulumi.Input[str | None]
    """Set when the provider only writes YAML, and there is no cluster."""

    def props(self) -> dict[str, pulumi.Input[str | None]]:
        """As the inputs of a dynamic resource."""
        return {
            "kubeconfig": pulumi.Output.secret(self.kubeconfig),
            "context": self.context,
            "renderDirectory": self.render_directory,
        }


def known_settings(props: Mapping[str, Any]) -> dict[str, str | None]:
    """Reads `Connection.props` back, in a provider's `check`, where some may be unknown."""
    # In a preview, a setting that the provider was not given is unknown too.
    known = {key: props.get(key) for key in _SETTINGS if isinstance(props.get(key), str | None)}
    if not (known.get("context") or known.get("renderDirectory") or "kubeconfig" in known):
        raise RayfleetError("the cluster's address is not known yet")
    return known


def api_server_of(settings: Mapping[str, Any]) -> "ApiServer":
    # The client is slow to import, and most runs need none.
    from rayfleet.live.api import connect

    return connect(settings.get("kubeconfig"), settings.get("context"))


def connection_of(resource: pulumi.Resource | None) -> Connection:
    """`resource` is a provider, or has one of its own or from its parent."""
    is_provider = isinstance(resource, pulumi.ProviderResource)
    provider = resource if is_provider else resource and resource.get_provider("kubernetes::")
    if provider is None:
        config = pulumi.Config("kubernetes")
        return Connection(
            config.get_secret("kubeconfig"),
            config.get("context"),
            config.get("renderYamlToDirectory"),
        )
    # The SDK gives a provider an Output for each of its arguments, though its class lists none.
    settings = vars(provider)
    return Connection(
        settings.get("kubeconfig"),
        settings.get("context"),
        settings.get("render_yaml_to_directory"),
    )
