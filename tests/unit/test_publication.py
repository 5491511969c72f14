"""What a platform publishes for the commands on a live cluster."""

import json

import pytest

from rayfleet.checks.plain_manifests import check_manifests
from rayfleet.checks.review import Review
from rayfleet.checks.subjects import object_subject
from rayfleet.errors import InputError
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.loaded import render_loaded
from rayfleet.live.api import ForbiddenError
from rayfleet.live.publication import read_publication
from rayfleet.load.stack import load_stack
from rayfleet.render.objects import kubernetes_object
from rayfleet.render.patch import merged
from rayfleet.render.publication import KEY, PUBLICATION, parse_publication
from rayfleet.spec.secret import SecretRef
from tests.support.stacks import ROOT, loaded
from tests.support.submitting import PLATFORM, published_texts

FILES = [*sorted(ROOT.glob("stacks/Pulumi.*.yaml")), ROOT / "tests/stacks/Pulumi.everything.yaml"]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_pools_are_read_back_as_the_stack_has_them(file):
    stack = load_stack(file)
    views = {view.name: view for view in cluster_views(stack.spec)}
    for name, bundle in render_loaded(stack).clusters.items():
        for manifest in (one for one in bundle.manifests if one.name == PUBLICATION):
            platform = parse_publication(str(manifest.body["data"][KEY])).platform
            assert platform.pools.keys() == views[name].platform.pools.keys()
            for pool, shape in platform.pools.items():
                assert vars(shape).items() <= vars(views[name].platform.pools[pool]).items()


def test_a_team_gets_its_own_queues_stores_and_defaults():
    research = parse_publication(published_texts()["research"])

    assert (research.team, research.queues) == ("research", ("research", "small"))
    assert (research.stores, research.read_only_stores) == (("cos", "results"), ("corpus",))
    assert sorted(research.platform.stores) == ["corpus", "cos", "results", "spill"]
    assert research.platform.stores["cos"].s3_compatible.access_key_id.secret == "team-stores"
    key = SecretRef(secret="wandb", key="key")
    assert research.defaults.env == {"SITE": "a", "TEAM": "research", "WANDB_API_KEY": key}
    assert (research.defaults.version, research.defaults.deadline_seconds) == ("2.58.0", 7200)


def test_no_chart_value_receiver_or_other_teams_store_is_published():
    secret = {"values": {"password": "CANARY"}}
    sections = {
        "ray": {"operator": secret},
        "volcano": {"operator": secret},
        "monitoring": {"operator": secret, "prometheus": {"externalLabels": {"a": "CANARY"}}},
        "storage": {"theirs": {"nfs": {"server": "CANARY"}}},
        "teams": {"product": {"stores": ["theirs"]}},
    }
    texts = published_texts(**sections)

    assert sorted(texts) == ["kuberay-system", "product", "research"]
    assert [name for name, text in texts.items() if "CANARY" in text] == ["product"]
    assert texts["product"].count("CANARY") == 1
    assert parse_publication(texts["research"]).platform.metrics_view.environment("2.58.0")


def test_a_namespace_of_workloads_gets_their_queue_and_version_and_a_shared_one_gets_nothing():
    cluster = {"version": "2.55.0", "python": "3.11", "queue": "product"}
    clusters = {"one": cluster | {"namespace": "lab"}, "two": cluster | {"version": "2.57.0"}}
    texts = published_texts(ray={"clusters": clusters})
    lab = parse_publication(texts["lab"])

    assert "default" not in texts
    assert (lab.team, lab.queues, lab.platform.stores) == (None, ("product",), {})
    assert (lab.defaults.version, lab.defaults.python) == ("2.55.0", "3.11")
    assert parse_publication(texts["product"]).defaults.version == "2.57.0"


def test_a_policy_pack_which_sees_its_text_finds_nothing():
    data = {KEY: published_texts(monitoring={}, kueue={})["research"]}
    body = kubernetes_object("v1", "ConfigMap", PUBLICATION, "research", data=data)

    review = Review(("baseline", "production"))
    assert check_manifests([object_subject(body, lambda _: None)], review) == []


def test_a_default_cannot_come_from_pulumis_config():
    wrong = {"ray": {"submit": {"env": {"KEY": {"fromConfig": "key"}}}}}
    with pytest.raises(Exception, match="cannot read Pulumi's config"):
        loaded(**merged(PLATFORM, wrong))


class Cluster:
    """A stand-in for the API server."""

    def __init__(self, texts, may_list=True, key=KEY):
        self.may_list = may_list
        self.maps = {
            name: {"metadata": {"namespace": name}, "data": {key: text}}
            for name, text in texts.items()
        }

    def get(self, api_version, kind, namespace, name):
        if kind == "Namespace":
            notes = {"scheduling.volcano.sh/queue-name": "lab"}
            return {"metadata": {"annotations": notes}} if name == "lab" else None
        return self.maps.get(namespace)

    def items(self, *_, **selectors):
        if not self.may_list:
            raise ForbiddenError
        return list(self.maps.values())


def test_another_namespace_borrows_the_pools_and_nothing_of_a_teams():
    found = read_publication(Cluster({"research": published_texts()["research"]}), "lab")
    publication = found.publication

    assert "The pools are those published in research." in found.note
    assert (sorted(publication.platform.pools), publication.queues) == (["gpu", "system"], ("lab",))
    assert (publication.team, publication.platform.stores, publication.defaults.env) == (
        None,
        {},
        {},
    )


def test_without_a_publication_the_note_says_what_is_not_known():
    found = read_publication(Cluster(published_texts(), may_list=False), "lab")

    assert "pools, stores and defaults are not known" in found.note
    with pytest.raises(InputError, match="no namespace 'typo'"):
        read_publication(Cluster({}), "typo")


def test_a_later_platform_may_add_fields_and_another_format_is_refused():
    later = json.loads(published_texts()["research"]) | {"added": 1}
    later["platform"]["pools"]["gpu"]["added"] = 1
    texts = {"research": json.dumps(later)}

    assert read_publication(Cluster(texts), "research").publication.team == "research"
    for broken in (Cluster(texts, key="platform.v2.json"), Cluster({"research": "{"})):
        with pytest.raises(InputError, match="Install the version that the platform uses"):
            read_publication(broken, "research")
