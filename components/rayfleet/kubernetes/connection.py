"""The connection settings of a resource's Kubernetes provider, for code that calls the cluster."""

from dataclasses import dataclass

import pulumi


@dataclass(frozen=True)
class Connection:
    kubeconfig: pulumi.Input[str | None]
    """The file's text or its path; None for the ambient one."""
    context: pulumi.Input[str | None]
    render_directory: pulumi.Input[str | None]
    """Set when the provider only writes YAML, and there is no cluster."""


def connection_of(component: pulumi.Resource) -> Connection:
    provider = component.get_provider("kubernetes::")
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
