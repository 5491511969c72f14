import json
import os
import traceback

import pytest

from rayfleet.errors import RayfleetError
from rayfleet.live.kubeconfig import api_client, cluster_entry


def kubeconfig(name, port, user=None):
    return json.dumps(
        {
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": f"https://127.0.0.1:{port}"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "users": [{"name": name, "user": user or {"token": "hunter2"}}],
        }
    )


def servers(text_or_paths, context=None):
    return {
        cluster_entry(text_or_paths, context)["server"],
        api_client(text_or_paths, context).configuration.host,
    }


def test_text_is_taken_as_the_file_itself():
    assert servers(kubeconfig("a", 1)) == {"https://127.0.0.1:1"}


def test_several_files_are_merged_as_kubectl_merges_them(tmp_path, monkeypatch):
    files = {"empty": "", "a": kubeconfig("a", 1), "b": kubeconfig("b", 2)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths = os.pathsep.join(str(tmp_path / name) for name in ("missing", *files))
    monkeypatch.setenv("KUBECONFIG", paths)

    assert servers(None) == servers("") == servers(paths) == {"https://127.0.0.1:1"}
    assert servers(None, "b") == {"https://127.0.0.1:2"}


def plugin(*command):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": command[0], "args": command[1:]}}


@pytest.mark.parametrize("load", [api_client, cluster_entry])
@pytest.mark.parametrize(
    ("content", "context", "words"),
    [
        (b"token: hunter2: [", None, "malformed"),
        (b"hunter2", None, "malformed"),
        (b"- hunter2", None, "malformed"),
        (kubeconfig("a", 1).encode("utf-16"), None, "no UTF-8"),
        (kubeconfig("prod", 1).encode(), "prd", "no context 'prd'. Did you mean 'prod'"),
        (kubeconfig("a", 1).replace("current-", "").encode(), None, "no current context"),
    ],
)
def test_a_failure_names_its_cause_and_does_not_quote_the_file(
    tmp_path, load, content, context, words
):
    (tmp_path / "config").write_bytes(content)

    with pytest.raises(RayfleetError, match=words) as failure:
        load(str(tmp_path / "config"), context)
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ({"token": "hunter2\nmore"}, "not one line"),
        ({"client-certificate-data": "hunter2"}, "malformed"),
        (plugin("false"), "plugin `false` failed"),
        (plugin("not-installed-here"), "plugin `not-installed-here` failed"),
    ],
)
def test_credentials_that_cannot_be_used(user, words):
    with pytest.raises(RayfleetError, match=words) as failure:
        api_client(kubeconfig("a", 1, user), None)
    assert "hunter2" not in str(failure.value)


def test_a_token_from_a_file_or_a_plugin(tmp_path):
    (tmp_path / "token").write_text("hunter2\n")
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    printing = plugin("echo", json.dumps(answer | {"status": {"token": "hunter2"}}))

    for user in ({"tokenFile": str(tmp_path / "token")}, printing):
        settings = api_client(kubeconfig("a", 1, user), None).configuration
        assert [one["value"] for one in settings.auth_settings().values()] == ["Bearer hunter2"]


def test_no_kubeconfig(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    with pytest.raises(RayfleetError, match="There is no kubeconfig"):
        api_client(str(tmp_path / "missing"), None)
