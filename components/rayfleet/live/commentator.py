"""Follows an object or a Helm release for which another program waits, and reports on it."""

from dataclasses import replace
from functools import partial

from rayfleet.live.api import ApiServer
from rayfleet.live.diagnosis import obstacles
from rayfleet.live.diagnosis.cause import Cause
from rayfleet.live.diagnosis.obstacle import Obstacle
from rayfleet.live.observation import HELM_RELEASE, Target, at
from rayfleet.live.observe import Observer
from rayfleet.live.progress import Progress, report

_AWAITED_BY_HELM = {
    "apps/v1": ("Deployment", "StatefulSet", "DaemonSet"),
    "batch/v1": ("Job",),
    "v1": ("Service", "PersistentVolumeClaim"),
}


class Commentator:
    def __init__(
        self, api: ApiServer, subject: Target, where: str = "", *, brief: bool = False
    ) -> None:
        """`brief` keeps to the causes, where any is known."""
        self._brief = brief
        self._api, self._subject = api, subject
        self._where = f" on {where}" if where else ""
        self._followed: dict[Target, tuple[Observer, Progress]] = {}
        self._logs_shown: set[Target] = set()

    def news(self, elapsed: float) -> list[str]:
        """What is worth saying since the last call."""
        lines = []
        for target in self._targets():
            name = f"{target}{self._where}"
            if target not in self._followed:
                self._followed[target] = Observer(self._api, target), Progress(name)
            observer, progress = self._followed[target]
            if seen := observer.observe():
                found, redact = obstacles(seen), partial(observer.redact, pods=seen.pods)
                found = _causes(found) if self._brief else found
                if any(one.log for one in found) and target not in self._logs_shown:
                    self._logs_shown.add(target)
                    lines.append(f"Waiting for {name}:\n{report(found, redact)}")
                elif line := progress.line(elapsed, found, redact):
                    lines.append(line)
        return lines

    def _targets(self) -> list[Target]:
        release = self._subject
        if release.kind != HELM_RELEASE:
            return [release]
        return [
            Target.of(item)
            for api_version, kinds in _AWAITED_BY_HELM.items()
            for kind in kinds
            for item in self._api.items(api_version, kind, release.namespace)
            if at(item, "metadata", "annotations", "meta.helm.sh/release-name") == release.name
            # A hook does not name its release.
            or at(item, "metadata", "annotations", "helm.sh/hook")
        ]


def _causes(found: list[Obstacle]) -> list[Obstacle]:
    known = [one for one in found if one.cause]
    if faults := [one for one in known if one.cause not in (Cause.STARTING, Cause.RUNNING)]:
        return [replace(one, text=f"{one.text}. {one.fix}".rstrip(". ")) for one in faults]
    return [Obstacle("its pods are starting")] if known else found
