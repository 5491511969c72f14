"""The Secrets that Prometheus, Alertmanager and Grafana read."""

from dataclasses import dataclass, field

from rayfleet.render.bundle import Data, Manifest
from rayfleet.render.late import config_secret
from rayfleet.render.objects import kubernetes_object
from rayfleet.spec.secret import SecretRef


@dataclass
class SecretKeys:
    """Resolves secret references, and collects those from config into the Secret `name`."""

    name: str
    namespace: str
    mounted: set[str] = field(default_factory=set, init=False)
    _from_config: set[str] = field(default_factory=set, init=False)

    def selector(self, reference: SecretRef) -> Data:
        if reference.from_config:
            self._from_config.add(reference.from_config)
            return {"name": self.name, "key": reference.from_config}
        return {"name": reference.secret, "key": reference.key}

    def file(self, reference: SecretRef, folder: str) -> str:
        place = self.selector(reference)
        self.mounted.add(place["name"])
        return f"{folder}/{place['name']}/{place['key']}"

    def manifests(self) -> list[Manifest]:
        entries = {key: config_secret(key) for key in sorted(self._from_config)}
        body = kubernetes_object("v1", "Secret", self.name, self.namespace, stringData=entries)
        return [Manifest(body, ("monitoring",))] if entries else []
