"""The Gateway API, for services that upgrade incrementally."""

import pulumi

from rayfleet.kubernetes.charts import register_chart
from rayfleet.kubernetes.objects import KubernetesComponent, register_object
from rayfleet.render.serve.gateway import envoy_gateway_release, gateway_class
from rayfleet.spec.operator import ChartSpec


class EnvoyGateway(KubernetesComponent):
    """The Gateway API's CRDs, Envoy Gateway, and the GatewayClass `rayfleet`. A service with
    `upgrade: incremental` and no class of its own must depend on it."""

    def __init__(
        self, name: str, spec: ChartSpec, *, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(name, opts)
        if spec.install:
            release = register_chart(name, envoy_gateway_release(spec), self._child_options())
            register_object(name, gateway_class(), self._child_options([release]))
        self.register_outputs({})
