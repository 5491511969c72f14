"""Asks `rayfleet why` with someone's kubeconfig, and waits for a situation to come about."""

import io
import json
import re
import time
from contextlib import redirect_stdout

from rayfleet.cli.main import main
from tests.support.sandbox import eventually


def why(who, name, namespace, *options):
    kubeconfig = str(who.environment()["KUBECONFIG"])
    with redirect_stdout(io.StringIO()) as output:
        status = main(["why", name, "-n", namespace, "--kubeconfig", kubeconfig, *options])
    assert status == 0
    return output.getvalue()


def require_answer(who, name, namespace, state, *patterns, until=None):
    """Its text, once the first cause is `state` and every pattern is in it."""

    def probe():
        answer = json.loads(why(who, name, namespace, "--format", "json"))
        assert answer["state"] == state, json.dumps(answer, indent=1)
        text = why(who, name, namespace)
        assert all(re.search(pattern, text, re.DOTALL) for pattern in patterns), text
        return text

    text = eventually(probe, timeout=until - time.monotonic() if until else 120, interval=2)
    print(text)
    return text
