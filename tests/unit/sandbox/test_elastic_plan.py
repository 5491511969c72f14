"""What the sandbox runs for a stack with Kueue or Karpenter, and what it says of them."""

from dataclasses import replace

import pytest

from rayfleet.errors import InputError
from rayfleet.sandbox import elastic
from rayfleet.sandbox.errors import SandboxError
from rayfleet.sandbox.lifecycle import Sandbox
from rayfleet.sandbox.plan import CONTEXT, REAL_CONTEXT, ClusterPlan, check_plan, plan_for
from rayfleet.sandbox.run_record import RunRecord
from rayfleet.sandbox.status_elastic import describe_held, describe_purchases
from tests.support.side_by_side import elastic_stack
from tests.support.stacks import loaded

SYSTEM = {"system": {"instanceType": "m7i.xlarge", "min": 1, "max": 1}}
GPU_POOL = {"instanceType": "g6.12xlarge", "max": 6, "karpenter": {}}


def plan(pool=GPU_POOL, **options):
    return plan_for(elastic_stack(SYSTEM | {"gpu": pool}, {"q": {}}, **options).spec)


def test_karpenters_pools_start_with_no_nodes():
    one = plan()[CONTEXT]

    assert [shape.pool for shape in one.nodes] == ["system"]
    assert elastic.programs(one) == ["kueue", "karpenter"]
    assert "ray.io/rayjob" in one.kueue["integrations"]["frameworks"]


def test_a_stack_without_them_compiles_neither():
    assert elastic.programs(plan_for(loaded().spec)[CONTEXT]) == []


def test_under_kueue_alone_ray_does_not_go_through_volcano():
    assert plan()[CONTEXT].ray_uses_volcano
    assert not plan(volcano=False)[CONTEXT].ray_uses_volcano


def test_ec2_is_in_the_region_of_the_pools_zones_and_has_their_reservations():
    pool = GPU_POOL | {"reservation": "cr-0123456789abcdef0", "zones": ["usw2-az2"]}
    ec2 = plan(pool)[CONTEXT].karpenter

    assert ec2.region == "us-west-2"
    assert list(ec2.reservations.values()) == [
        {"instanceType": "g6.12xlarge", "zoneId": "usw2-az2", "count": 6, "type": "default"}
    ]


def test_only_what_a_running_program_cannot_take_up_needs_a_restart():
    one = plan()[CONTEXT]
    record = RunRecord.of({CONTEXT: one}, {})

    assert record.matches({CONTEXT: replace(one, karpenter=replace(one.karpenter, time_lapse=9))})
    assert not record.matches({CONTEXT: replace(one, kueue={})})
    assert not record.matches({CONTEXT: replace(one, karpenter=None)})


def test_a_stack_that_installs_kueue_is_told_what_to_write():
    with pytest.raises(InputError, match="install: false, manageConfig: true"):
        plan_for(loaded(kueue={}).spec)


def test_karpenter_is_refused_on_real_nodes():
    with pytest.raises(InputError, match="Karpenter adds only simulated nodes"):
        check_plan(plan(context=REAL_CONTEXT))


def test_a_cluster_that_has_run_kueue_does_not_go_on_without_it(tmp_path):
    (tmp_path / ".rayfleet-sandbox").touch()
    (tmp_path / "clusters" / CONTEXT / "kueue").mkdir(parents=True)

    with pytest.raises(SandboxError, match=r"has run Kueue.*make down"):
        Sandbox(tmp_path).up(ClusterPlan())


def conditions(**states):
    return [
        {"type": kind, "status": state, "message": "no quota"} for kind, state in states.items()
    ]


def test_status_shows_each_purchase_and_the_room_that_is_left():
    def claim(name, status, **labels):
        labels["karpenter.sh/nodepool"] = "gpu"
        return {"metadata": {"name": name, "labels": labels}, "status": status}

    launched = {"capacity": {"nvidia.com/gpu": "4"}, "conditions": conditions(Ready="True")}
    pools = [{"metadata": {"name": "gpu"}, "spec": {"limits": {"nvidia.com/gpu": "24"}}}]
    claims = [claim("a", launched, **{"karpenter.sh/capacity-type": "spot"}), claim("b", {})]

    assert [" ".join(line.split()) for line in describe_purchases(pools, claims).splitlines()] == [
        "BOUGHT STATE TYPE CAPACITY GPUS USD AN HOUR",
        "a Ready - spot 4 -",
        "b Booting - - - -",
        "Karpenter holds 2 nodes with 4 GPUs in pool gpu, of the 24 that it allows.",
    ]


def test_status_names_only_the_workloads_that_kueue_holds():
    def workload(name, **states):
        metadata = {"namespace": "ml", "ownerReferences": [{"kind": "RayJob", "name": name}]}
        status = {"conditions": conditions(**states)}
        return {"metadata": metadata, "spec": {"queueName": "q"}, "status": status}

    workloads = [
        workload("runs", QuotaReserved="True"),
        workload("waits", QuotaReserved="False"),
        workload("ended", QuotaReserved="False", Finished="True"),
    ]

    assert describe_held(workloads) == "RayJob ml/waits waits in queue q: no quota"
