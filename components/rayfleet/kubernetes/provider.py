"""The Kubernetes provider of one of a stack's clusters."""

import pulumi
import pulumi_kubernetes as k8s


def cluster_provider(
    name: str,
    *,
    identifier: str,
    kubeconfig: pulumi.Input[str] | None = None,
    context: str | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> pulumi.ProviderResource:
    """A provider that is replaced only when `identifier` changes.

    Replacing a provider replaces everything on its cluster. Without an identifier, a new address
    or certificate authority in the kubeconfig would do that.
    """
    return k8s.Provider(
        name,
        cluster_identifier=identifier,
        # For None the SDK would store this machine's KUBECONFIG, which a refresh or a destroy on
        # another machine would then look for. Empty, the provider reads it anew on each run.
        kubeconfig="" if kubeconfig is None else kubeconfig,
        context=context,
        # By default a changed ConfigMap or Secret is deleted and made again, under running pods.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
        opts=opts,
    )
