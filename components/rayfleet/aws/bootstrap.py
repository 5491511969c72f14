"""The component that prepares an AWS account for deploys from GitHub's workflows."""

from typing import Any

import pulumi

from rayfleet.aws.resources import AwsComponent
from rayfleet.render.aws.bootstrap import render_bootstrap
from rayfleet.spec.aws.bootstrap import BootstrapSpec


class Bootstrap(AwsComponent):
    """The bucket for Pulumi's state, the key for its secrets, and the roles that GitHub's
    workflows assume: one that only reads, and one that deploys each environment."""

    outputs: dict[str, Any]
    """Backends, secrets providers and ARNs, and the workflows' `RAYFLEET_*` variables."""

    def __init__(
        self, name: str, spec: BootstrapSpec, *, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        rendered = render_bootstrap(name, spec)
        super().__init__(name, rendered.resources, opts)
        self.outputs = self._resolved(rendered.outputs)
        self.register_outputs(self.outputs)
