"""Applies mutants to a sandbox's API server, webhooks, operators and schedulers."""

import re
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import requests

from rayfleet.sandbox.api import Api, ApiError
from tests.support.mutants import signs
from tests.support.mutants.manifests import (
    TAG,
    own_nodes,
    seeds,
    surroundings,
    tagged,
)
from tests.support.mutants.mutators import sound
from tests.support.sandbox import eventually
from tests.support.side_by_side import collection

API_SERVER, WEBHOOK, OPERATOR = "API server", "webhook", "operator"
POD_REFUSED, NEVER_STARTS = "pod refused", "never starts"
FAILURES = (API_SERVER, WEBHOOK, OPERATOR, POD_REFUSED, NEVER_STARTS)
RUNS, IDLE = "runs", "asks for no pod"

_AT_ONCE = 40
_POLL_SECONDS = 3
_HEAD_START_SECONDS, _LONGEST_SECONDS = 6, 400
_IS_READY = {
    "Queue": lambda status: status.get("state"),
    "ResourceQuota": lambda status: "used" in status,
    "PersistentVolume": lambda status: status.get("phase") != "Pending",
    "ClusterQueue": lambda status: status.get("conditions"),
    "NodePool": lambda status: any(
        one["type"] == "Ready" and one["status"] != "Unknown"
        for one in status.get("conditions", ())
    ),
}
# A webhook that sees the object first may fail to read it. The API server would refuse it next.
_UNREADABLE = re.compile("cannot unmarshal|quantities must match|unable to parse quantity")


class Outcome(NamedTuple):
    name: str
    evidence: str = ""


class _Connections(threading.local):
    """Each thread keeps its own open."""

    def __init__(self, cluster):
        authority, token = cluster.credentials.authority, cluster.credentials.token()
        self.api, self.http = Api(cluster.url, authority, token), requests.Session()
        self.http.trust_env, self.http.verify = False, str(authority)
        self.http.headers["Authorization"] = f"Bearer {token}"


class RealParts:
    def __init__(self, cluster):
        self._url, self._connections, self._trials = cluster.url, _Connections(cluster), count(1)
        self._karpenter = cluster.processes.find("karpenter")
        self._last_to_run = defaultdict(float)
        """By manifest: when the latest of its trials that ran began."""
        self._controls = {seed: threading.Lock() for seed in seeds()}

    @property
    def _api(self):
        return self._connections.api

    def outcomes(self, mutants):
        """Each mutant with its outcome, as they become known."""
        # Karpenter works on every waiting pod, so it sleeps until the others are done.
        self._karpenter.suspend()
        try:
            yield from self._side_by_side([one for one in mutants if one.seed != "karpenter"])
        finally:
            self._karpenter.resume()
        yield from self._side_by_side([one for one in mutants if one.seed == "karpenter"])

    def _side_by_side(self, mutants):
        """Manifest by manifest, so that a trial that runs soon follows one that waits."""
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            in_order = sorted(mutants, key=lambda one: one.seed)
            trials = {pool.submit(self._outcome, mutant): mutant for mutant in in_order}
            for trial in as_completed(trials):
                yield trials[trial], trial.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def refusal(self, mutant, namespace=TAG):
        """The API server's own, in a dry run. A webhook's may depend on the other objects."""
        original, body = (
            tagged(one, mutant.seed, namespace)[mutant.index] for one in _both(mutant)
        )
        # kubectl finds the address from these, where we take the sound object's.
        version, kind = body["apiVersion"], body["kind"]
        if (version, kind) != (original["apiVersion"], original["kind"]):
            served = self._api.get(f"/apis/{version}" if "/" in version else f"/api/{version}")
            if kind not in (one["kind"] for one in (served or {}).get("resources", ())):
                return Outcome(API_SERVER, f"It does not serve {kind} in {version}.")
        answer = self._post(collection(original), body, dryRun="All")
        if answer.status_code in (400, 422) and _refusal(answer).name == API_SERVER:
            return _refusal(answer)
        return None

    def _outcome(self, mutant):
        if refusal := self.refusal(mutant):
            return refusal
        tag, created = f"x{next(self._trials):04}", []
        try:
            return self._tried(mutant, tag, created)
        finally:
            self._remove(tag, created)

    def _tried(self, mutant, tag, created):
        for body in surroundings(tag, mutant.seed):
            self._api.create(collection(body), body)
        originals, objects = (tagged(one, mutant.seed, tag) for one in _both(mutant))
        for original, body in zip(originals, objects, strict=True):
            answer = self._created(collection(original), body)
            if not answer.ok:
                return _refusal(answer)
            path = f"{collection(original)}/{answer.json()['metadata']['name']}"
            created.append(path)
            if is_ready := _IS_READY.get(body["kind"]):
                self._wait(lambda p=path, ready=is_ready: ready(self._api.get(p).get("status", {})))
        return self._settled(mutant, tag, objects, created)

    def _created(self, path, body):
        """Admission reads caches, so it may refuse an object that follows another closely."""
        for pause in (1, 3, 0):
            answer = self._post(path, body)
            if answer.ok or answer.status_code == 422:
                break
            time.sleep(pause)
        return answer

    def _settled(self, mutant, tag, objects, paths):
        begun = changed = time.monotonic()
        seen, polls = (False, 0), count(1)
        while True:
            is_overtaken = self._is_overtaken(mutant, changed)
            time.sleep(_POLL_SECONDS)
            pods = signs.in_namespace(self._api, tag, "v1", "Pod")
            if signs.have_started(self._api, tag, objects, pods):
                self._last_to_run[mutant.seed] = max(begun, self._last_to_run[mutant.seed])
                return Outcome(RUNS)
            # Not their number, which a RayCronJob raises each minute.
            state = bool(pods), sum(pod["status"]["phase"] != "Pending" for pod in pods)
            if state > seen:
                seen, changed, is_overtaken = state, time.monotonic(), False
            if next(polls) % 4 and not is_overtaken:
                continue
            found = signs.signs(self._api, tag, paths, pods)
            if outcome := _refusal_among(found, is_overtaken):
                return outcome
            if not pods and signs.asks_for_no_pod(objects):
                return Outcome(IDLE)
            if is_overtaken:
                return Outcome(NEVER_STARTS, " | ".join(found[-4:]))

    def _is_overtaken(self, mutant, changed):
        """A busy machine delays everything, so no timeout can tell that pods never start. They are
        given up once a trial of the same manifest that began after their last change has run."""
        seed, since, waited = mutant.seed, changed + _HEAD_START_SECONDS, time.monotonic() - changed
        if not mutant.path:
            assert waited < _LONGEST_SECONDS, f"The sound manifest {seed} does not run."
            return False
        # Near the end of a manifest's mutants, no other one follows.
        if waited > 3 * _HEAD_START_SECONDS and self._controls[seed].acquire(blocking=False):
            try:
                if self._last_to_run[seed] < since:
                    self._control(seed)
            finally:
                self._controls[seed].release()
        return self._last_to_run[seed] >= since

    def _control(self, seed):
        outcome = self._outcome(sound(seed))
        assert outcome.name == RUNS, f"The sound manifest {seed}: {outcome}"

    def _remove(self, tag, created):
        """All but the namespace, which is slow to delete."""
        nodes = [f"/api/v1/nodes/{node['metadata']['name']}" for node in own_nodes(tag)]
        for path in (*reversed(created), f"/api/v1/namespaces/{tag}/pods", *nodes):
            self._wait(lambda path=path: self._deleted(path), seconds=6)

    def _deleted(self, path):
        with suppress(ApiError):
            self._api.delete(path)
            return True
        return False

    def _wait(self, probe, seconds=60):
        with suppress(AssertionError):
            eventually(probe, timeout=seconds, interval=2)

    def _post(self, path, body, **options):
        params = {"fieldValidation": "Strict", **options}
        return self._connections.http.post(self._url + path, params=params, json=body, timeout=120)


def _refusal_among(found, is_overtaken):
    """A pod that is forbidden may be admitted later, once a cache has caught up."""
    for name, form in (OPERATOR, signs.REFUSED_BY_OPERATOR), (POD_REFUSED, signs.POD_REFUSED):
        for sign in filter(form.search, found):
            if is_overtaken or "is forbidden" not in sign:
                return Outcome(name, sign)
    return None


def _both(mutant):
    return seeds()[mutant.seed], mutant.objects


def _refusal(answer):
    message = answer.json()["message"]
    assert "failed calling webhook" not in message or "EOF" in message, message
    by_webhook = "webhook" in message and not _UNREADABLE.search(message)
    return Outcome(WEBHOOK if by_webhook else API_SERVER, message[:600])
