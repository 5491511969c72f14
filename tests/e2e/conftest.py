import pytest

from rayfleet.sandbox.programs.crds import karpenter_crd_folder, kueue_crd_folder
from tests.support.rules import SHARED
from tests.support.sandbox import kubectl, local_plan, running_sandbox
from tests.support.strict_creates import refusing_takeovers


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    """With the operators and the local stack's nodes. Shared: leave it as you found it."""
    with running_sandbox(tmp_path_factory.mktemp("sandbox"), local_plan()) as running:
        yield running


@pytest.fixture(scope="module")
def strict_creates(sandbox):
    """A create of an object that exists fails, as under the provider that users get."""
    with refusing_takeovers(sandbox):
        yield


@pytest.fixture(scope="module")
def monitor_crds(sandbox):
    """The Prometheus Operator's published CRDs for the kinds that we render."""
    folder = SHARED / "upstream" / "prometheus" / "crds"
    if not folder.is_dir():
        pytest.skip("needs ../shared/upstream/prometheus")
    kinds = ("podmonitors", "prometheusrules", "servicemonitors")
    yield from _installed(sandbox, [folder / f"crd-{kind}.yaml" for kind in kinds])


@pytest.fixture(scope="module")
def elastic_crds(sandbox):
    """Kueue's and Karpenter's CRDs, without their programs."""
    folders = (kueue_crd_folder(), karpenter_crd_folder())
    yield from _installed(sandbox, [path for one in folders for path in one.glob("*.json")])


def _installed(sandbox, paths):
    files = [f"--filename={path}" for path in paths]
    kubectl(sandbox, "create", *files)
    kubectl(sandbox, "wait", "--for=condition=Established", "--timeout=100s", *files)
    yield
    kubectl(sandbox, "delete", *files)
