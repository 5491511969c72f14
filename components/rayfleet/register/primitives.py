"""The constructors of the nodes in `graph.primitives`. They are called as components are."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import pulumi
from pydantic.alias_generators import to_camel

from rayfleet.aws.resources import region_provider
from rayfleet.deployed import Deployed
from rayfleet.graph import primitives
from rayfleet.graph.facts import Facts
from rayfleet.graph.infrastructure import CLUSTERS_OUTPUT
from rayfleet.graph.inventory import Inventory
from rayfleet.kubernetes.objects import register_object
from rayfleet.kubernetes.provider import cluster_provider
from rayfleet.kubernetes.storage import StoreVolumes
from rayfleet.render.bundle import Manifest
from rayfleet.spec.cluster import ExistingClusterSpec


def _object(name: str, manifest: Manifest, opts: pulumi.ResourceOptions) -> pulumi.Resource:
    (provider,) = cast(Sequence[pulumi.ProviderResource], opts.providers)
    own = pulumi.ResourceOptions(provider=provider, depends_on=opts.depends_on)
    return register_object(name, manifest, own)


def _store_claim(
    namespace: str, volumes: StoreVolumes, goes_with: pulumi.Resource | None, **_: object
) -> pulumi.Resource:
    return volumes.claim_in(namespace, goes_with)


def _deployed(
    name: str, facts: Facts, opts: pulumi.ResourceOptions, inventory: Inventory | None = None
) -> pulumi.Resource:
    return Deployed(name, facts, cast(Sequence[pulumi.Resource], opts.depends_on), inventory)


def _access_output(
    name: str, access: pulumi.Output[dict[str, str]], **_: object
) -> pulumi.Output[dict[str, str]]:
    return access.apply(lambda details: {to_camel(key): value for key, value in details.items()})


def _stack_kubeconfig(
    cluster: str,
    reference: pulumi.StackReference,
    spec: ExistingClusterSpec,
    pools: Mapping[str, str],
    **_: object,
) -> pulumi.Output[str]:
    """Never None, with which the provider would turn to the ambient kubeconfig."""
    if spec.output:
        return reference.get_output(spec.output).apply(lambda v: _named_output(v, cluster, spec))
    clusters = reference.get_output(CLUSTERS_OUTPUT)
    return clusters.apply(lambda value: _cluster_kubeconfig(value, cluster, spec, pools))


def _named_output(output: Any, cluster: str, spec: ExistingClusterSpec) -> Any:
    if not output:
        raise pulumi.RunError(
            f"Stack {spec.stack} has no output '{spec.output}'. Deploy it first, or correct "
            f"rayfleet:clusters.{cluster}.existing.output."
        )
    return pulumi.Output.json_dumps(output) if isinstance(output, dict) else output


def _cluster_kubeconfig(
    output: Any, cluster: str, spec: ExistingClusterSpec, pools: Mapping[str, str]
) -> Any:
    clusters = output if isinstance(output, dict) else {}
    if cluster not in clusters:
        raise pulumi.RunError(
            f"Stack {spec.stack} has created no cluster '{cluster}' "
            f"(it has: {', '.join(sorted(clusters)) or 'none'}). Deploy it first, and give the "
            "cluster the same name in both stacks."
        )
    theirs = clusters[cluster]["nodePools"]
    for name, ours in pools.items():
        if theirs.get(name) != ours:
            pulumi.log.warn(
                f"Pool {name} is described here as {ours}, but stack {spec.stack} has "
                f"{theirs.get(name, 'no such pool')}, so the checks judge other nodes than there "
                "are. Copy its nodePools."
            )
    return clusters[cluster]["kubeconfig"]


PRIMITIVES: Mapping[str, Callable[..., Any]] = {
    primitives.AWS_PROVIDER: lambda region, opts: region_provider(region),
    primitives.KUBERNETES_PROVIDER: cluster_provider,
    primitives.STACK_REFERENCE: lambda stack, opts: pulumi.StackReference(stack),
    primitives.STACK_KUBECONFIG: _stack_kubeconfig,
    primitives.OBJECT: _object,
    primitives.STORE_CLAIM: _store_claim,
    primitives.DEPLOYED: _deployed,
    primitives.ACCESS_OUTPUT: _access_output,
    primitives.EXTERNAL: lambda name, **_: None,
}
