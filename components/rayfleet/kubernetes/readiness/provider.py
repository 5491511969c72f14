"""The base of dynamic providers whose create and update are a wait."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pulumi import dynamic

from rayfleet.errors import RayfleetError

_MOST_WAITS = 512


class WaitingProvider(dynamic.ResourceProvider):
    # The pickled provider holds no secret, and as one it would be encrypted anew on every run.
    serialize_as_secret_always = False

    def wait(self, props: dict[str, Any]) -> dict[str, Any]:
        """Returns the outputs to record."""
        raise NotImplementedError

    def id_of(self, props: dict[str, Any]) -> str:
        raise NotImplementedError

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        # The SDK serves all dynamic resources on 4 threads, and has no setting for that. A fifth
        # wait would not start until another ended, and the engine would stall behind it.
        for pool in gc.get_objects():
            if type(pool) is ThreadPoolExecutor:
                pool._max_workers = _MOST_WAITS

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult(self.id_of(props), self._wait_quietly(props))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(self._wait_quietly(_news))

    def _wait_quietly(self, props: dict[str, Any]) -> dict[str, Any]:
        try:
            return self.wait(props)
        except RayfleetError:
            # The SDK shows a provider's error with its traceback. The deployment ends here anyway.
            sys.tracebacklimit = 0
            raise


def say(line: str) -> None:
    """The engine shows a provider's standard error as it comes. `pulumi.log` does not reach it."""
    sys.stderr.write(f"{line}\n")
    sys.stderr.flush()
