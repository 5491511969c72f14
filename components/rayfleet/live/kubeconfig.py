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
from rayfleet.spec.problems import choices

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
# The library checks no types.
_WRONG_SHAPE = (AttributeError, KeyError, TypeError, ValueError)


def api_client(kubeconfig: str | None, context: str | None) -> Any:
    """In a pod that has no kubeconfig, the client uses the pod's service account."""
    settings = client.Configuration()
    settings.retries = 0
    with _without_quoting_the_file():
        if (merged := _merged(kubeconfig)) is not None:
            _load(merged, context, settings)
        elif "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
        else:
            raise RayfleetError(
                "There is no kubeconfig. Name yours in KUBECONFIG, or on EKS write ~/.kube/config "
                "with `aws eks update-kubeconfig --name CLUSTER`."
            )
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
        name = _context(merged, context)["cluster"]
        return dict(merged["clusters"].get_with_name(name)["cluster"].value)


def context_namespace(kubeconfig: str | None, context: str | None) -> str:
    """The namespace that kubectl would use."""
    with _without_quoting_the_file():
        if (merged := _merged(kubeconfig)) is None:
            return _OWN_NAMESPACE.read_text().strip()
        return str(_context(merged, context).safe_get("namespace") or "default")


def _load(merged: Any, context: str | None, settings: Any) -> None:
    name = _context(merged, context).safe_get("user")
    user = merged.safe_get("users") and merged["users"].get_with_name(name, safe=True)
    loader = KubeConfigLoader(merged, context, config_base_path=None)
    loader.load_and_set(settings)
    if token := getattr(loader, "token", "").strip():
        # A token's file ends with a line break. http.client would refuse it, and quote the token.
        loader.token = token
        if not (token.isascii() and token.isprintable()):
            raise RayfleetError("The kubeconfig's token is not one line of ASCII. Get it again.")
    elif user and "exec" in user["user"] and not settings.cert_file:
        # The library only logs the plugin's failure, and would go on without credentials.
        plugin = user["user"]["exec"]["command"]
        raise RayfleetError(
            f"The kubeconfig's credential plugin `{plugin}` failed. Install it, or log in again."
        )


def _context(merged: Any, name: str | None) -> Any:
    name = name or merged.safe_get("current-context")
    names = [one["name"] for one in merged["contexts"].value]
    if name not in names:
        lacks = f"context '{name}'" if name else "current context"
        raise RayfleetError(f"The kubeconfig has no {lacks}. {choices(name or '', names)}")
    return merged["contexts"].get_with_name(name)["context"]


def _merged(kubeconfig: str | None) -> Any:
    source = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    if isinstance(content := yaml.safe_load(source), dict):
        return ConfigNode("kubeconfig", content)
    # Unlike kubectl, the Python client refuses an empty file and takes the last current-context.
    paths = (Path(path).expanduser() for path in source.split(os.pathsep))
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
    except UnicodeDecodeError:
        raise RayfleetError("The kubeconfig is no UTF-8 text. Save it as that.") from None
    except (config.ConfigException, yaml.YAMLError, *_WRONG_SHAPE):
        raise RayfleetError(
            "The kubeconfig cannot be loaded: it is malformed, or a file that it names is missing. "
            "`kubectl get pods` says where."
        ) from None
