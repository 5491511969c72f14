"""A scheduler's count of the nodes that it refused, by reason."""

import re
from dataclasses import dataclass

from rayfleet.live.observation import condition
from rayfleet.render.bundle import Data

_SUMMARY = re.compile(r"0/(\d+) nodes are (?:un)?available: (.*?)\.(?: |$)")
_REASON = re.compile(r"(?:^|, )(\d+) (.*?)(?=, \d+ |$)")


@dataclass(frozen=True)
class Verdict:
    message: str
    nodes: int
    """All that the scheduler tried."""
    reasons: dict[str, int]

    def about(self, pattern: str) -> dict[str, int]:
        return {why: count for why, count in self.reasons.items() if re.search(pattern, why)}

    def quoted(self, pattern: str) -> str:
        counts = self.about(pattern).items()
        parts = (f"{count} {why.removeprefix('node(s) ')}" for why, count in counts)
        return f"of {self.nodes} nodes, {' and '.join(parts)}"


def verdict_on(pods: list[Data]) -> Verdict | None:
    """None if no node was tried, as when a queue stops the pods first."""
    for pod in pods:
        message = condition(pod, "PodScheduled").get("message", "")
        if match := _SUMMARY.search(message):
            reasons = {why: int(count) for count, why in _REASON.findall(match[2])}
            return Verdict(message, int(match[1]), reasons)
    return None
