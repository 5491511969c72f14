import pytest

from tests.support.real_nodes import operators_at_hand, real_platform


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """Shared. Whatever a test deploys replaces the last one's workloads."""
    with real_platform(tmp_path_factory.mktemp("real"), operators_at_hand()) as running:
        yield running
