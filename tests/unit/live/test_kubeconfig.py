import json
import os

import pytest

from rayfleet.errors import RayfleetError
from rayfleet.live.kubeconfig import api_client, cluster_entry


def kubeconfig(name, port):
    return json.dumps(
        {
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": f"https://127.0.0.1:{port}"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "users": [{"name": name, "user": {"token": "hunter2"}}],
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


@pytest.mark.parametrize("load", [api_client, cluster_entry])
@pytest.mark.parametrize("text", ["token: hunter2: [", kubeconfig("a", 1)])
def test_a_failure_does_not_quote_the_file(load, text):
    with pytest.raises(RayfleetError, match="cannot be loaded") as failure:
        load(text, "unknown")
    assert "hunter2" not in str(failure.value)
    assert failure.value.__suppress_context__
