"""Runs the rules on YAML text or on subjects."""

import shutil
import sys
from pathlib import Path
from textwrap import dedent

import pytest
import yaml

from rayfleet.checks.catalogue import catalogue, rules_of
from rayfleet.checks.manifests import subjects_in
from rayfleet.checks.run import run_rules
from rayfleet.checks.scope import Scope
from rayfleet.load.documents import parse_documents

CASES = Path(__file__).parents[1] / "cases"
"""Model-written reproducers of publicly reported faults, each with its smallest fix."""

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "upstream").is_dir(), reason="needs upstream's files in ../shared/upstream"
)


def subjects_for(yaml_text):
    return list(subjects_in(parse_documents(dedent(yaml_text), "test.yaml")))


def findings_in(subjects, only=None, *, pools=(), settings=None, production=False):
    """`only` is a rule's id or the start of ids, such as `ray/`, in either pack."""
    if only:
        rules = [rule for rule in catalogue().values() if rule.id == only] or [
            rule for rule in catalogue().values() if rule.id.startswith(only)
        ]
        assert rules, f"no rule's id starts with {only}"
    else:
        rules = rules_of("baseline", "production") if production else rules_of("baseline")
    return [finding for _, finding in run_rules(Scope(subjects, pools, settings or {}), rules)]


def findings_for(yaml_text, only=None, **options):
    return findings_in(subjects_for(yaml_text), only, **options)


def ray_cluster(spec=None, head=None, pod=None, container=None, **metadata):
    """A small valid RayCluster as data, with further fields at each level."""
    container = {"name": "ray-head", "image": "rayproject/ray:2.58.0"} | (container or {})
    template = {"spec": {"containers": [container]} | (pod or {})}
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayCluster",
        "metadata": {"name": "demo"} | metadata,
        "spec": {"headGroupSpec": {"template": template} | (head or {})} | (spec or {}),
    }


def as_yaml(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False)


def policy_pack(name, folder):
    """A copy of a shipped pack in `folder`, which runs in this interpreter's environment."""
    copy = folder / "policy_packs" / name
    shutil.copytree(Path(__file__).parents[2] / "policy_packs" / name, copy, dirs_exist_ok=True)
    if not (folder / ".venv").exists():
        (folder / ".venv").symlink_to(sys.prefix)
    return copy
