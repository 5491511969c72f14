"""The dynamic providers load from the release's state, and understand what it stored."""

import json

import pytest

from tests.release.pins import pinned, provider

KINDS = ["Answering", "Certificates", "Deployed", "Password", "Readiness", "Revision"]
WAITED = {"uid": "1", "revision": "a", "applied": "2026-01-02T03:04:05Z"}
WORKLOAD = {"kind": "RayCluster", "name": "train", "namespace": "research", "timeoutSeconds": 1.0}


@pytest.fixture(scope="module")
def parts():
    """Made today, so that the repository holds no private key, with only the release's parts."""
    issued = provider("Certificates").create({}).outs["parts"]
    return {name: issued[name] for name in pinned("certificate-parts")}


@pytest.mark.parametrize("kind", KINDS)
def test_a_refresh_keeps_the_state_and_a_destroy_goes_through(kind):
    stored = {"value": "kept"}

    assert provider(kind).read("id", stored).outs == stored
    assert provider(kind).delete("id", stored) is None


def test_a_password_is_never_made_again():
    assert not provider("Password").diff("password", {"value": "a1"}, {}).changes


def test_a_revision_changes_only_with_what_is_wanted():
    revision, stored = provider("Revision"), {"value": "a"}

    assert not revision.diff("revision", stored, {"wanted": "a"}).changes
    assert revision.diff("revision", stored, {"wanted": "b"}).changes
    assert revision.update("revision", stored, {"wanted": "b"}).outs["value"] == "b"


def test_a_workload_is_waited_for_again_only_after_an_edit():
    readiness, edited = provider("Readiness"), WORKLOAD | WAITED | {"revision": "b"}

    assert not readiness.diff("research/train", WAITED, WORKLOAD | WAITED).changes
    assert readiness.diff("research/train", WAITED, edited).changes
    updated = readiness.update("research/train", WAITED, edited | {"renderDirectory": "out"})
    assert updated.outs["revision"] == "b"


def test_certificates_stay_and_a_renewal_keeps_their_authority_and_keys(parts):
    certificates = provider("Certificates")

    assert not certificates.diff("certificates", {"parts": parts}, {}).changes
    renewed = certificates.update("certificates", {"parts": parts}, {}).outs["parts"]
    kept = ("caCrt", "caKey", "key", "frontProxyCaCrt", "encryptionKey")
    assert [name for name in kept if renewed[name] != parts[name]] == []
    assert renewed["crt"] != parts["crt"]


def test_karmada_is_waited_for_again_only_at_a_new_address():
    answering, stored = provider("Answering"), {"address": "https://a.example"}

    assert not answering.diff("answering", stored, stored).changes
    assert answering.diff("answering", stored, {"address": "https://b.example"}).changes


def test_stored_facts_still_refuse_a_skipped_kubernetes_version():
    stored = pinned("facts")["dev"]["stack"]
    skipping = {name: own | {"kubernetes": "1.99"} for name, own in json.loads(stored).items()}

    result = provider("Deployed").check(
        {"facts": stored}, {"facts": json.dumps(skipping), "applied": False}
    )

    assert "1.99" in result.failures[0].reason
