import base64

import pytest

from rayfleet.live.redaction import redacted, secret_names

FILES = {
    "password": "p@ss/w'rd\n",
    "credentials": '{"region": "eu", "key": "Zm9vYmFyYmF6cXV4MTIz"}',
    "lines": "first line here\nsecond line here",
}
SECRET = {"data": {key: base64.b64encode(text.encode()).decode() for key, text in FILES.items()}}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("got p@ss/w'rd.", "got [secret]."),
        ("GET /?x=p%40ss%2Fw%27rd", "GET /?x=[secret]"),
        (f"as {SECRET['data']['password']}", "as [secret]"),
        ("field Zm9vYmFyYmF6cXV4MTIz in eu", "field [secret] in eu"),
        ("tail: second line here", "tail: [secret]"),
        ("p@ss\x1b[31m/w'rd\x07", "[secret]"),
        ("redis://user:hunter2@host:6379", "redis://user:[secret]@host:6379"),
        (
            "ray start --redis-password=hunter2 --block",
            "ray start --redis-password=[secret] --block",
        ),
        ("ray start --redis-password hunter2", "ray start --redis-password [secret]"),
        ("{'api_key': 'hunter2', 'a': 1}", "{'api_key': '[secret]', 'a': 1}"),
        ("Authorization: Bearer hunter2", "Authorization: Bearer [secret]"),
        ("a.zip?X-Amz-Signature=0a1b&b=c", "a.zip?X-Amz-Signature=[secret]&b=c"),
        ("with hf_" + "a" * 34, "with [secret]"),
        ("eyJhbGciOiJSUzI1NiJ9.eyJhIjoxfQ.c2ln is stale", "[secret] is stale"),
        ('secret "hub" not found; the token has expired', None),
        ('File "/home/ray/lib/python3.12/site-packages/ray/__init__.py", line 85', None),
    ],
)
def test_what_is_masked(line, expected):
    assert redacted(line, [SECRET]) == (expected or line)


def test_every_way_in_which_a_pod_reads_a_secret_is_known():
    spec = {
        "initContainers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "a"}}}, {}]}],
        "containers": [{"envFrom": [{"secretRef": {"name": "b"}}, {"configMapRef": {}}]}],
        "volumes": [
            {"secret": {"secretName": "c"}},
            {"projected": {"sources": [{"secret": {"name": "d"}}, {"configMap": {}}]}},
        ],
    }

    assert secret_names({"spec": spec}) == set("abcd")
