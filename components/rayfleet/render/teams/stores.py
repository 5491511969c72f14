"""The stores of a team, and the ServiceAccount and Secret that give access to them."""

from rayfleet.conventions.labels import TEAM_LABEL
from rayfleet.render.bundle import Data
from rayfleet.render.late import config_secret
from rayfleet.render.monitoring.logs import log_store
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.platform import Platform
from rayfleet.render.storage.attachments import Attachment
from rayfleet.spec.teams.team import STORES_ACCOUNT, TeamSpec


def team_stores(team: str, spec: TeamSpec, platform: Platform) -> list[Attachment]:
    """The team's stores, and its namespace's folder in the store for Ray's logs."""
    found = [
        Attachment(name, store, store.read_only or name in spec.read_only_stores)
        for name in spec.all_stores
        if (store := platform.stores.get(name))
    ]
    if platform.logs:
        found.append(log_store(platform.logs, platform.stores, spec.namespace_of(team)))
    return found


def store_credentials(team: str, spec: TeamSpec, platform: Platform) -> list[Data]:
    """The ServiceAccount with the buckets' AWS role, and a Secret of the keys from config."""
    identity, labels = (STORES_ACCOUNT, spec.namespace_of(team)), {TEAM_LABEL: team}
    keys = {
        key.from_config: config_secret(key.from_config)
        for one in team_stores(team, spec, platform)
        if (bucket := one.store.s3_compatible)
        for key in (bucket.access_key_id, bucket.secret_access_key)
        if key.from_config
    }
    secret = kubernetes_object("v1", "Secret", *identity, labels=labels, stringData=keys)
    account = kubernetes_object("v1", "ServiceAccount", *identity, labels=labels)
    return [account, secret] if keys else [account]
