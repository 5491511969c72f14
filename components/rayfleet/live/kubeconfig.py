"""Loads a kubeconfig as Pulumi's Kubernetes provider does: from its text, or from its paths."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from kubernetes import client, config
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader, KubeConfigMerger
from urllib3.util import create_urllib3_context

from rayfleet.errors import RayfleetError
from rayfleet.render.bundle import Data

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def api_client(kubeconfig: str | None, context: str | None) -> Any:
    """In a pod that has no kubeconfig, the client uses the pod's service account."""
    settings = client.Configuration()
    settings.retries = 0
    with _without_quoting_the_file():
        if (merged := _merged(kubeconfig)) is None:
            config.load_incluster_config(settings)
        else:
            KubeConfigLoader(merged, context, config_base_path=None).load_and_set(settings)
    api = client.ApiClient(settings)
    if settings.verify_ssl and settings.ssl_ca_cert:
        # From Python 3.13, the default is stricter than kubectl and the provider, and refuses the
        # certificates of older clusters.
        tls = create_urllib3_context()
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        api.rest_client.pool_manager.connection_pool_kw["ssl_context"] = tls
    return api


def cluster_entry(kubeconfig: str | None, context: str | None) -> Data:
    """The context's entry under `clusters`, or nothing where there is no kubeconfig."""
    with _without_quoting_the_file():
        if (merged := _merged(kubeconfig)) is None:
            return {}
        chosen = merged["contexts"].get_with_name(context or merged["current-context"])
        return dict(merged["clusters"].get_with_name(chosen["context"]["cluster"])["cluster"].value)


def context_namespace(kubeconfig: str | None, context: str | None) -> str:
    """The namespace that kubectl would use."""
    with _without_quoting_the_file():
        if (merged := _merged(kubeconfig)) is None:
            return _OWN_NAMESPACE.read_text().strip()
        chosen = merged["contexts"].get_with_name(context or merged["current-context"])
        return str(chosen["context"].safe_get("namespace") or "default")


def _merged(kubeconfig: str | None) -> Any:
    kubeconfig = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    if isinstance(content := yaml.safe_load(kubeconfig), dict):
        return ConfigNode("kubeconfig", content)
    # Unlike kubectl, the Python client refuses an empty file and takes the last current-context.
    paths = (Path(path).expanduser() for path in kubeconfig.split(os.pathsep))
    files = [str(path) for path in paths if path.is_file() and path.stat().st_size]
    merger = KubeConfigMerger(os.pathsep.join(files))
    contexts = (file.get("current-context") for file in merger.config_files.values())
    if current := next(filter(None, contexts), None):
        merger.config.value["current-context"] = current
    return merger.config


@contextmanager
def _without_quoting_the_file() -> Iterator[None]:
    """The libraries' errors may quote a line of the kubeconfig, and so a credential."""
    try:
        yield
    except (config.ConfigException, yaml.YAMLError):
        raise RayfleetError(
            "The kubeconfig cannot be loaded, or lacks the context. Try it with `kubectl get pods`."
        ) from None
