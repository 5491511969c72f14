import datetime
import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rayfleet.checks.model.aws import support
from rayfleet.cli.main import main
from rayfleet.graph.loaded import render_loaded
from rayfleet.report.plan import list_prices
from rayfleet.report.plan.formats import as_markdown, as_text
from rayfleet.report.plan.plan import plan_stack
from rayfleet.report.plan.shares import by_weight
from tests.support.stacks import ROOT, data, load_text, loaded, spec_errors, stack_text

GPU = "nvidia.com/gpu"
SYSTEM = {"instanceType": "m7i.xlarge", "min": 2, "max": 3}
EKS = {"region": "us-east-1", "version": "1.35", "adminRoles": ["arn:aws:iam::111122223333:role/a"]}


@pytest.fixture(autouse=True)
def in_standard_support(monkeypatch):
    monkeypatch.setattr(support, "today", lambda: datetime.date(2026, 12, 25))


@pytest.fixture
def plan(tmp_path, capsys):
    def run(**sections):
        path = tmp_path / "Pulumi.test.yaml"
        path.write_text(stack_text(**sections))
        assert main(["plan", str(path), "--format", "json"]) == 0, capsys.readouterr()
        return json.loads(capsys.readouterr().out)

    return run


def eks(pools="{}", prices="{}", **settings):
    pools = {"system": SYSTEM} | data(pools)
    return {"main": {"eks": EKS | settings, "nodePools": pools, "prices": data(prices)}}


def costs(found):
    return {(c["kind"], c["item"]): c for c in found["clusters"]["main"]["costs"]}


def span(low, high):
    return {"min": pytest.approx(low, abs=0.01), "max": pytest.approx(high, abs=0.01)}


def text_of(**sections):
    stack = loaded(**sections)
    return as_text(plan_stack(stack.spec, render_loaded(stack)))


def ray(workers, **more):
    return {"clusters": {"train": {"version": "2.58.0", "workers": {"w": data(workers)}, **more}}}


def test_capacity_counts_physical_gpus_apart_from_their_slices(plan):
    pools = "{gpu: {instanceType: g6.12xlarge, timeSlicing: {replicas: 3}, min: 1, max: 4}}"

    cluster = plan(clusters=eks(pools))["clusters"]["main"]

    pool = cluster["pools"]["gpu"]
    assert (pool["nodes"], pool["gpus"]) == (span(1, 4), span(4, 16))
    assert [v for k, v in pool["allocatable"].items() if GPU in k] == [span(12, 48)]
    assert pool["allocatable"]["cpu"] == span(47.81, 4 * 47.81)
    assert cluster["capacity"]["nodes"] == span(3, 7)


def test_a_month_of_a_small_cluster_adds_up(plan):
    found = plan(clusters=eks("{gpu: {instanceType: p5.48xlarge, max: 2}}"))

    assert {key: line["monthlyUsd"] for key, line in costs(found).items()} == {
        ("nodes", "gpu"): span(0, 2 * 55.04 * 730),
        ("disks", "gpu"): span(0, 2 * (200 * 0.08 + 375 * 0.04)),
        ("nodes", "system"): span(2 * 0.2016 * 730, 3 * 0.2016 * 730),
        ("disks", "system"): span(16, 24),
        ("control plane", "EKS 1.35"): span(73, 73),
        ("NAT", "gateways"): span(32.85, 32.85),
        ("NAT", "public addresses"): span(3.65, 3.65),
    }
    assert found["monthlyUsd"] == span(419.84, 80995.40) | {"known": span(419.84, 80995.40)}
    assert found["prices"]["region"] == "us-east-1"
    assert datetime.date.fromisoformat(found["prices"]["instancesDate"])


def test_what_is_bought_follows_the_patches(plan):
    disk = "{deviceName: /dev/xvda, ebs: {volumeType: gp3, volumeSize: 1000, iops: 4000}}"
    pools = f"""
        cpu:
          instanceType: m7i.xlarge
          max: 2
          patch: {{scalingConfig: {{maxSize: 5}}, instanceTypes: [m7i.2xlarge]}}
          launchTemplatePatch: {{blockDeviceMappings: [{disk}]}}
    """

    lines = costs(plan(clusters=eks(pools)))

    assert lines["nodes", "cpu"]["monthlyUsd"] == span(0, 5 * 0.4032 * 730)
    assert lines["disks", "cpu"]["eachUsd"] == 1000 * 0.08 + 1000 * 0.005


def test_nat_in_each_zone_lustre_and_extended_support_are_counted(plan):
    clusters = eks(version="1.34", network={"nat": "perZone"})

    lines = costs(
        plan(clusters=clusters, storage="fast: {lustre: {size: 1200Gi, throughput: 125}}")
    )

    assert lines["NAT", "gateways"]["count"] == span(2, 2)
    assert lines["control plane", "EKS 1.34"]["eachUsd"] == 438
    assert lines["file system", "fast"]["eachUsd"] == 174


def test_own_prices_win_and_zero_is_a_price(plan):
    prices = """
        {pools: {system: 1}, controlPlane: 0, natGateway: 1, publicAddress: 2, diskGib: 0.5}
    """

    lines = costs(plan(clusters=eks(prices=prices))).values()

    assert [line["eachUsd"] for line in lines] == [730, 50, 0, 730, 1460]
    assert all(line["ownPrice"] for line in lines)


@pytest.mark.parametrize(
    "pool",
    [
        "{instanceType: p5e.48xlarge, max: 2}",
        "{instanceType: p5en.48xlarge, alternativeTypes: [p5e.48xlarge], max: 2}",
        "{instanceType: p5.48xlarge, capacityBlock: cr-01234567, zones: [use1-az1], max: 2}",
    ],
)
def test_a_pool_with_no_price_is_unknown_and_not_free(plan, pool):
    clusters = eks(f"{{big: {pool}}}")

    found = plan(clusters=clusters)

    assert costs(found)["nodes", "big"]["monthlyUsd"] is None
    assert found["monthlyUsd"]["max"] is None
    assert found["monthlyUsd"]["min"] == found["monthlyUsd"]["known"]["min"] > 0
    text = text_of(clusters=clusters)
    assert " + unknown" in text
    assert "set clusters.main.prices.pools.big." in text


def test_a_cluster_that_describes_nothing_is_unknown_throughout(plan):
    sections = {
        "clusters": "main: {existing: {context: mine}}",
        "volcano": "queues: {a: {}}",
        "ray": ray("{max: 2}"),
    }

    cluster = plan(**sections)["clusters"]["main"]

    assert cluster["capacity"] is None
    assert cluster["monthlyUsd"]["max"] is None
    assert [queue["share"] for queue in cluster["queues"]] == [None]
    assert [workload["verdict"] for workload in cluster["workloads"]] == ["unknown"]
    assert "$0" not in text_of(**sections)


def test_another_region_and_spot_say_that_the_price_is_not_theirs():
    pools = "{cheap: {instanceType: g6.xlarge, spot: true, max: 2}}"

    text = text_of(clusters=eks(pools, region="eu-west-1"))

    assert "Prices differ in eu-west-1." in text
    assert "spot is usually less" in text


def test_a_price_for_no_pool_is_refused():
    (finding,) = spec_errors(stack_text(clusters=eks(prices="{pools: {sistem: 1}}")))

    assert "Did you mean 'system'?" in finding.fix


@pytest.mark.parametrize(
    ("header", "date"),
    [
        ("# As of 2027-01-02. # Prices: from x, 2026-07-20.", "2026-07-20"),
        ("# As of 2027-01-02. Prices: on-demand, as of the same day.", "2027-01-02"),
        ("# As of 2027-01-02. Prices: on-demand, kept from before.", "an unknown date"),
    ],
)
def test_the_date_of_prices_follows_a_refresh(monkeypatch, header, date):
    monkeypatch.setattr(list_prices, "table_header", lambda _: header)

    assert list_prices.instance_prices_date() == date


def test_quotas_are_by_class_and_purchase(plan):
    pools = """
        a: {instanceType: g6.12xlarge, min: 1, max: 4}
        b: {instanceType: gr6.4xlarge, max: 1}
        c: {instanceType: g6.2xlarge, alternativeTypes: [g5.2xlarge], spot: true, max: 3}
        d: {instanceType: inf2.xlarge, max: 2}
        e: {instanceType: i4i.xlarge, max: 1}
        f: {instanceType: p5.48xlarge, capacityBlock: cr-01234567, zones: [use1-az1], max: 2}
    """

    quotas = plan(clusters=eks(pools))["quotas"]

    assert {quota["name"]: (quota["code"], quota["vcpus"]) for quota in quotas} == {
        "All G and VT Spot Instance Requests": ("L-3819A6DF", span(0, 24)),
        "Running On-Demand G and VT instances": ("L-DB2E81BA", span(48, 208)),
        "Running On-Demand Inf instances": ("L-1945791B", span(0, 8)),
        "Running On-Demand Standard instances": ("L-1216C47A", span(8, 16)),
    }


@pytest.mark.parametrize(
    ("queues", "expected"),
    [
        ("{a: {weight: 3}, b: {}}", {"a": (12, 16), "b": (4, 16)}),
        ("{a: {weight: 3, capability: {gpu: 6}}, b: {}}", {"a": (6, 6), "b": (10, 16)}),
        ("{a: {weight: 7}, b: {guarantee: {gpu: 6}}}", {"a": (10, 10), "b": (6, 16)}),
        ("{a: {deserved: {gpu: 40}}, b: {deserved: {gpu: 2}}}", {"a": (16, 16), "b": (2, 16)}),
    ],
)
def test_queues_share_the_gpus(plan, queues, expected):
    shares = plan(volcano=f"queues: {queues}")["clusters"]["main"]["queues"]

    assert {s["queue"]: (s["share"], s["limit"]) for s in shares} == expected


@settings(max_examples=50, deadline=None)
@given(st.integers(0, 10**9), st.lists(st.tuples(st.integers(1, 99), st.integers(0, 10**9))))
def test_weights_deal_out_all_that_the_limits_allow(whole, queues):
    weights = {str(index): weight for index, (weight, _) in enumerate(queues)}
    limits = {str(index): limit for index, (_, limit) in enumerate(queues)}

    shares = by_weight(whole, weights, dict.fromkeys(weights, 0), limits)

    assert all(shares[name] <= limits[name] for name in shares)
    dealt = min(whole, sum(limits.values()))
    assert sum(shares.values()) == pytest.approx(dealt, abs=len(queues) + 1)


@pytest.mark.parametrize(
    ("workers", "capability", "verdict", "room"),
    [
        ("{pool: gpu, gpu: 1, min: 0, max: 16}", 16, "fits", 16),
        ("{pool: gpu, gpu: 1, min: 0, max: 16}", 6, "may wait", 6),
        ("{pool: gpu, gpu: 3, min: 0, max: 5}", 16, "may wait", 4),
        ("{pool: gpu, gpu: 1, min: 24, max: 24}", 99, "does not fit", 16),
        ("{pool: gpu, gpu: 8, min: 1, max: 1}", 16, "does not fit", 0),
    ],
)
def test_a_workload_gets_the_room_of_its_nodes_and_queue(plan, workers, capability, verdict, room):
    volcano = {"queues": {"q": {"capability": {"gpu": capability}}}}

    found = plan(volcano=volcano, ray=ray(workers, queue="q"))

    (workload,) = found["clusters"]["main"]["workloads"]
    group = workload["groups"][1]
    assert (workload["verdict"], group["room"]) == (verdict, span(room, room))
    assert list(group["perNode"]) == ["gpu"] * bool(room)
    assert bool(workload["reasons"]) == (verdict != "fits")


def test_names_cannot_break_the_tables():
    patch = {"spec": {"capability": {"a|b\n<img>\x1b[2J": "1"}}}
    stack = loaded(volcano={"queues": {"q": {"patch": patch}}})
    planned = plan_stack(stack.spec, render_loaded(stack))

    (row,) = (line for line in as_markdown(planned).splitlines() if "img" in line)

    assert row.count("|") == 8
    assert "<img" not in row
    assert "\x1b" not in as_text(planned)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("stacks/Pulumi.*.yaml")), ids=lambda path: path.name
)
def test_every_shipped_stack_has_a_plan(path, capsys):
    assert main(["plan", str(path), "--format", "markdown"]) == 0

    has_clusters = "rayfleet:clusters" in yaml.safe_load(path.read_text())["config"]
    assert ("### Monthly cost" if has_clusters else "no clusters") in capsys.readouterr().out


def test_bad_input_is_refused_in_words(tmp_path, capsys):
    path = tmp_path / "Pulumi.test.yaml"
    assert main(["plan", str(path)]) == 2
    path.write_text(stack_text(clusters=eks(prices="{controlPlane: -1}")))
    assert main(["plan", str(path)]) == 1
    assert "prices.controlPlane" in capsys.readouterr().err


def test_the_manual_shows_what_its_example_gives():
    page = (ROOT / "docs" / "plan.md").read_text()
    written, shown = re.search(r"```yaml\n(.*?)```\s*```text\n(.*?)\n```", page, re.S).groups()
    stack = load_text(written)

    assert as_text(plan_stack(stack.spec, render_loaded(stack))) == shown


def test_a_team_s_own_stack_is_planned_on_its_platform(tmp_path, capsys):
    volcano, teams = "queues: {q: {capability: {gpu: 6}}}", "vision: {queues: [q]}"
    platform = stack_text(volcano=volcano, teams=teams, ray="{}")
    (tmp_path / "Pulumi.prod.yaml").write_text(platform)
    own = tmp_path / "Pulumi.vision.yaml"
    clusters = "main: {existing: {stack: prod, team: vision}}"
    own.write_text(stack_text(clusters=clusters, ray=ray("{pool: gpu, gpu: 1, min: 0, max: 9}")))

    assert main(["plan", str(own), "--format", "json"]) == 0, capsys.readouterr()

    (workload,) = json.loads(capsys.readouterr().out)["clusters"]["main"]["workloads"]
    assert (workload["queue"], workload["groups"][1]["room"]) == ("q", span(6, 6))
