"""Downloads a chart's archive from a Helm repository or an OCI registry."""

import hashlib
import logging
import tempfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests
import yaml

from rayfleet.errors import RayfleetError
from rayfleet.sources.cache import cache_folder
from rayfleet.versions import PinnedChart

_TIMEOUT_SECONDS = (10, 60)
_MAX_BYTES = 64 * 2**20
_CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class ChartError(RayfleetError):
    pass


def chart_archive(chart: PinnedChart) -> Path:
    """The archive's path in the user's cache. One with a wrong checksum is never kept."""
    origin = chart.sha256 or hashlib.sha256(chart.repository.encode()).hexdigest()
    path = cache_folder() / "charts" / f"{chart.name}-{chart.version}-{origin[:16]}.tgz"
    if path.is_file() and chart.sha256 in (None, _sha256(path.read_bytes())):
        return path
    fetch = _from_registry if chart.repository.startswith("oci://") else _from_repository
    try:
        content, published = fetch(chart)
    except requests.RequestException as error:
        raise _unavailable(chart, _reason(error)) from None
    verify(chart, content, chart.sha256 or published)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
    return Path(partial.name).replace(path)


def verify(chart: PinnedChart, content: bytes, expected: str | None) -> None:
    if expected and (found := _sha256(content)) != expected:
        raise ChartError(
            f"Chart {chart.name} {chart.version} has checksum {found}, not {expected}. If your "
            "mirror repackages charts and you trust it, set chart.sha256."
        )


def _from_repository(chart: PinnedChart) -> tuple[bytes, str | None]:
    base = chart.repository.rstrip("/") + "/"
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        releases = yaml.load(_get(base + "index.yaml"), loader)["entries"].get(chart.name, [])
        found = [(r["urls"][0], r.get("digest")) for r in releases if r["version"] == chart.version]
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        raise _unavailable(chart, "its index.yaml is not a Helm index") from None
    if not found:
        raise _unavailable(chart, "its index does not list that version")
    address, digest = found[0]
    return _get(urljoin(base, address)), digest


def _from_registry(chart: PinnedChart) -> tuple[bytes, str | None]:
    from oras.provider import Registry  # Slow to import, and rarely needed.

    logging.getLogger("oras.logger").disabled = True
    name = f"{chart.repository.removeprefix('oci://').rstrip('/')}/{chart.name}"
    scheme = "http" if urlsplit(chart.repository).hostname in _LOOPBACK_HOSTS else "https"
    # oras retries a dead registry for minutes and sets no timeout.
    requests.get(f"{scheme}://{name.partition('/')[0]}/v2/", timeout=_TIMEOUT_SECONDS)
    registry = Registry(insecure=scheme == "http")
    try:
        container = registry.get_container(f"{name}:{chart.version.replace('+', '_')}")
        registry.auth.load_configs(container)
        layers = registry.get_manifest(container)["layers"]
        digests = [layer["digest"] for layer in layers if layer["mediaType"] == _CHART_LAYER]
        if not digests:
            raise _unavailable(chart, "that artifact is not a Helm chart")
        return _content(registry.get_blob(container, digests[0], stream=True)), digests[0][7:]
    except ValueError as error:
        raise _unavailable(chart, str(error)) from None


def _get(address: str) -> bytes:
    with requests.get(address, timeout=_TIMEOUT_SECONDS, stream=True) as response:
        return _content(response)


def _content(response: requests.Response) -> bytes:
    response.raise_for_status()
    content = bytearray()
    for chunk in response.iter_content(2**20):
        content += chunk
        if len(content) > _MAX_BYTES:
            raise requests.RequestException(f"the answer is over {_MAX_BYTES >> 20} MiB")
    return bytes(content)


def _reason(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"it answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate is not trusted (set REQUESTS_CA_BUNDLE)"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "it cannot be reached"
    return str(error)


def _unavailable(chart: PinnedChart, reason: str) -> ChartError:
    return ChartError(
        f"Cannot get chart {chart.name} {chart.version} from {chart.repository}: {reason}. "
        "Set chart.repository to a mirror that has it, or chart.path to a folder."
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
