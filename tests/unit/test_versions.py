"""Combinations of versions, and steps from one stack to the next."""

import re
from pathlib import Path

import pytest

from rayfleet.checks.compatibility import NEWEST_LISTED, support_gap
from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.checks.upgrades import carried_over, refused_steps, step_problems
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.facts import stack_facts
from rayfleet.sandbox.programs import catalogue
from rayfleet.versions import KARMADA_CHART, KARMADA_ETCD_IMAGE, VOLCANO_CHART
from tests.support.aws.stacks import SYSTEM, eks_clusters
from tests.support.stacks import CLUSTERS, UPSTREAM, loaded


def eks(version, pool=None, proxy=None, **more):
    addons = {"addons": {"kube-proxy": {"version": proxy}}} if proxy else {}
    pools = {"old": SYSTEM | {"version": pool}} if pool else {}
    return {"clusters": eks_clusters(pools, {"version": version, **addons, **more})}


def existing(version):
    return {"clusters": {"main": {"existing": {"context": "mine", "version": version}}}}


def volcano(version):
    return {"volcano": {"operator": {"chart": {"version": version}}}}


def kuberay(version, ray="2.58.0", **settings):
    cluster = {"version": ray, **settings}
    return {"ray": {"operator": {"chart": {"version": version}}, "clusters": {"a": cluster}}}


def karmada(version):
    return {"karmada": {"host": "main", "controlPlane": {"chart": {"version": version}}}}


def fleet(**member):
    return {"karmada": {"existing": {"context": "karmada"}, "members": {"main": member}}}


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        (existing("1.35") | volcano("1.15.0"), None),
        (existing("1.35") | volcano("1.16.0"), None),
        ({"clusters": CLUSTERS} | volcano("1.10.0"), None),
        (existing("1.35") | volcano("1.14.2"), "error chart-unsupported .*to a 1.15 release"),
        (existing("1.22") | volcano("1.15.1"), "error chart-unsupported .*1.23 to 1.35"),
        (existing("1.33") | volcano("1.9.0"), "error chart-unsupported .*no later than 1.30"),
        (existing("1.36") | volcano("1.15.1"), "warning chart-unsupported"),
        (eks("1.35") | karmada("v1.16.0"), "error chart-unsupported .*to a 1.17 release"),
        (eks("1.35", proxy="v1.32.0-eksbuild.2"), None),
        (eks("1.35", proxy="v1.31.0-eksbuild.2"), "error kube-proxy-skew"),
        (eks("1.35", proxy="v1.36.0-eksbuild.2"), "error kube-proxy-skew"),
        (kuberay("1.6.0"), None),
        (kuberay("1.5.1"), "error kuberay-too-old .*no upgradeStrategy.*1.6.0"),
    ],
)
def test_combinations(sections, expected):
    found = [
        f"{f.severity} {f.rule.partition('/')[2]} {f.message} {f.fix}"
        for f in check_stack(loaded(**sections), Review())
        if f.rule.startswith("versions/")
    ]

    assert [bool(re.match(expected, text)) for text in found] == [True] * bool(expected), found


def test_each_cluster_of_a_region_is_judged_with_its_own_kube_proxy():
    clusters = {
        "new": eks("1.36", proxy="v1.36.0")["clusters"]["main"],
        "old": eks("1.35", proxy="v1.36.0")["clusters"]["main"],
    }
    found = [f for f in check_stack(loaded(clusters=clusters), Review()) if "skew" in f.rule]

    assert [finding.object for finding in found] == ["Addon/old.addon.kube-proxy"]


@pytest.mark.parametrize("chart", [VOLCANO_CHART, KARMADA_CHART], ids=lambda chart: chart.name)
def test_the_table_is_upstreams(chart):
    readme = UPSTREAM / chart.name / "README.md"
    if not readme.exists():
        pytest.skip(f"needs a checkout of {chart.name} in ../src")
    lines = readme.read_text().partition("## Kubernetes compatibility")[2].splitlines()
    header, _, *rows = (line.split("|")[1:-1] for line in lines if line.startswith("|"))
    columns = [cell.split()[-1] for cell in header[1:]]

    assert columns[0] == f"1.{NEWEST_LISTED}"
    for name, *marks in rows:
        version = chart.version if "HEAD" in name else name.split()[-1]
        ours = [not support_gap(chart.name, version, column) for column in columns]
        assert ours == [mark.strip() == "✓" for mark in marks], name


def test_the_etcd_that_tests_build_is_the_charts():
    module = Path(catalogue.__file__).with_name("etcd") / "go.mod"
    version = KARMADA_ETCD_IMAGE.partition(":")[2].partition("-")[0]

    assert f"go.etcd.io/etcd/server/v3 v{version} " in module.read_text()


QUEUES = {"volcano": {"queues": {"research": {}}}}
PLACED = {"ray": {"clusters": {"a": {"version": "2.58.0", "placement": {}}}}}
DIRECT = {"ray": {"clusters": {"a": {"version": "2.58.0"}}}}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (eks("1.34"), eks("1.35"), None),
        (eks("1.34"), eks("1.36"), 'Deploy version: "1.35" first'),
        (eks("1.35"), eks("1.34"), "cannot go back"),
        (eks("1.35"), eks("1.33", name="another"), None),
        (existing("1.35"), existing("1.33"), None),
        (eks("1.35"), eks("1.35", network={"cidr": "10.9.0.0/16"}), "cannot move a cluster"),
        (eks("1.35"), eks("1.35", network={"cidr": "10.9.0.0/16"}, name="another"), None),
        (eks("1.35", pool="1.32"), eks("1.36", pool="1.36"), "pool old is at 1.32"),
        (eks("1.35", pool="1.33"), eks("1.36", pool="1.36"), None),
        (eks("1.35", proxy="v1.32.0"), eks("1.36", proxy="v1.36.0"), "kube-proxy is at 1.32"),
        (eks("1.34") | volcano("1.14.0"), eks("1.35") | volcano("1.15.1"), "new chart first"),
        (eks("1.34") | volcano("1.15.0"), eks("1.35") | volcano("1.15.1"), None),
        (eks("1.34") | karmada("v1.16.0"), eks("1.34") | karmada("v1.18.1"), "a v1.17 chart"),
        (eks("1.34") | karmada("v1.18.1"), eks("1.34") | karmada("v1.17.0"), None),
        (kuberay("1.6.0"), kuberay("1.7.0"), None),
        (kuberay("1.6.0"), kuberay("1.6.0", "2.59.0"), None),
        (kuberay("1.6.0"), kuberay("1.7.0", "2.59.0"), "Ray versions would mix"),
        (kuberay("1.6.0"), kuberay("1.7.0", "2.59.0", upgrade="sideBySide"), None),
        (QUEUES, QUEUES | fleet(), "members.main.ownQueues: true"),
        (QUEUES, QUEUES | fleet(ownQueues=True), None),
        (QUEUES | fleet(), QUEUES, "would delete them"),
        (QUEUES | fleet(ownQueues=True), QUEUES, None),
        (DIRECT, PLACED | fleet(), "ray.clusters.a cannot move"),
        (DIRECT, DIRECT | fleet(), None),
    ],
)
def test_steps(old, new, complaint):
    found = refused_steps(loaded(**old).spec, loaded(**new).spec)

    assert [complaint in text for text in found] == [True] * bool(complaint), found


def test_an_add_on_that_is_never_raised_stops_the_fourth_upgrade():
    deployed, refusals = {}, []
    for version in ("1.32", "1.33", "1.34", "1.35", "1.36"):
        stack = loaded(**eks(version)).spec
        wanted = stack_facts(stack, cluster_views(stack))
        refusals.append(list(step_problems(deployed, wanted, old_is_applied=True)))
        deployed = carried_over(deployed, wanted)

    assert [len(found) for found in refusals] == [0, 0, 0, 0, 1]
    assert "kube-proxy is at 1.32" in refusals[-1][0]
