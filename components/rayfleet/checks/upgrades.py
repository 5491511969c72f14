"""Edits that are unsafe in one deploy, though the stack is sound before and after.

Rules see one stack. These compare it with a few facts about the one that is deployed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rayfleet.checks.aws_upgrades import control_plane_problems, moved_object_problems
from rayfleet.checks.compatibility import MAX_SKEW, support_gap
from rayfleet.conventions.version_numbers import minor_of
from rayfleet.graph.cluster_view import cluster_views
from rayfleet.graph.facts import ClusterFacts, Facts, stack_facts
from rayfleet.spec.stack import StackSpec
from rayfleet.versions import KARMADA_CHART, KUBERAY_CHART


def refused_steps(old: StackSpec, new: StackSpec) -> list[str]:
    before, after = (stack_facts(stack, cluster_views(stack)) for stack in (old, new))
    return list(step_problems(carried_over({}, before), after, old_is_applied=True))


def carried_over(old: Facts, new: Facts) -> dict[str, ClusterFacts]:
    """`new`, with its open versions and the control plane's zones as they are after the deploy."""
    result = {}
    for name, facts in new.items():
        was = old[name] if name in old and old[name].eks == facts.eks else ClusterFacts()
        known = {
            key: own or was.followers.get(key) or facts.kubernetes
            for key, own in facts.followers.items()
        }
        result[name] = replace(facts, followers=known, zones=was.zones or facts.zones)
    return result


def step_problems(old: Facts, new: Facts, *, old_is_applied: bool) -> Iterator[str]:
    """Without `old_is_applied`, the deploy of `old` may have failed, so going back is allowed."""
    for name in sorted(old.keys() & new.keys()):
        was, now = old[name], new[name]
        if was.eks and now.eks and was.eks != now.eks:
            continue
        found = (
            *(control_plane_problems(was, now) if old_is_applied else ()),
            *moved_object_problems(was, now),
            *_kubernetes_problems(was, now, old_is_applied),
            *_chart_problems(was, now),
            *_owner_problems(name, was, now),
        )
        yield from (f"On cluster {name}: {problem}" for problem in found)


def _kubernetes_problems(was: ClusterFacts, now: ClusterFacts, is_applied: bool) -> Iterator[str]:
    old, new = minor_of(was.kubernetes), minor_of(now.kubernetes)
    if not (was.eks and now.eks and old and new) or new == old:
        return
    if new < old:
        if is_applied:
            yield (
                f"Kubernetes is at 1.{old}, and EKS cannot go back to 1.{new}. Keep version: "
                f'"1.{old}", or move the work to a new cluster.'
            )
        return
    if new > old + 1:
        yield (
            f"Kubernetes is at 1.{old}, and EKS cannot skip to 1.{new}. Deploy version: "
            f'"1.{old + 1}" first.'
        )
        return
    # The control plane goes first, so all else meets it as it is now.
    for follower, version in was.followers.items():
        behind = minor_of(version)
        if behind and new - behind > MAX_SKEW and follower in now.followers:
            yield (
                f"{follower} is at 1.{behind}, more than {MAX_SKEW} versions behind Kubernetes "
                f"1.{new}. Deploy a v1.{old} version of it first."
            )
    for chart, version in was.charts.items():
        gap = support_gap(chart, version, now.kubernetes)
        if gap and gap.is_certain and now.charts.get(chart, version) != version:
            yield (
                f"{chart} {version} does not support Kubernetes 1.{new}, and would run on it until "
                "every node is upgraded. Deploy the new chart first, and Kubernetes after it."
            )


def _chart_problems(was: ClusterFacts, now: ClusterFacts) -> Iterator[str]:
    old, new = (minor_of(facts.charts.get(KARMADA_CHART.name)) for facts in (was, now))
    if old and new and abs(new - old) > 1:
        yield (
            f"Karmada is at 1.{old}, and moves by one minor version at a time, not to 1.{new}. "
            f"Deploy a v1.{old + (1 if new > old else -1)} chart.version first."
        )
    before, after = (facts.charts.get(KUBERAY_CHART.name) for facts in (was, now))
    edited = [key for key, new in now.ray_images.items() if was.ray_images.get(key, new) != new]
    if before and after and before != after and edited:
        yield (
            f"KubeRay goes from {before} to {after}, and {', '.join(edited)} to other images. A "
            "new operator takes the pods that it finds as up to date, so Ray versions would mix. "
            "Deploy the operator first, and the images after it."
        )


def _owner_problems(cluster: str, was: ClusterFacts, now: ClusterFacts) -> Iterator[str]:
    if moved := _with_new_owner(was.queues, now.queues):
        if now.queues[moved[0]]:
            yield (
                f"The cluster already has {', '.join(moved)}, and Karmada cannot take over "
                "objects that it did not create. Set "
                f"rayfleet:karmada.members.{cluster}.ownQueues: true."
            )
        else:
            yield (
                f"Karmada put {', '.join(moved)} there, and would delete them under the cluster's "
                "workloads. Give them new names in this deploy, or leave the member as it is."
            )
    for workload in _with_new_owner(was.workloads, now.workloads):
        yield (
            f"{workload} cannot move between `cluster` and `placement`, since both copies would "
            "have one name. Give it a new name, or remove it in one deploy and add it in the next."
        )


def _with_new_owner(was: Mapping[str, bool], now: Mapping[str, bool]) -> list[str]:
    return sorted(key for key in was.keys() & now.keys() if was[key] != now[key])
