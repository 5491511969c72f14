"""One Ray cluster or Volcano Job with some settings, and what comes of it."""

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.render.pod_specs import pod_templates
from tests.support.stacks import bundle_of, data, loaded, spec_errors, stack_text


def cluster_with(settings, **sections):
    """The sections of a stack with the Ray cluster `a`. `settings` is YAML text."""
    cluster = {"version": "2.58.0", "workers": {"w": {}}} | data(settings)
    return {"ray": {"clusters": {"a": cluster}}, **sections}


def volcano_job_with(settings, **sections):
    job = {"image": "busybox:1.37", "tasks": {"w": {}}} | data(settings)
    return {"volcano": {"jobs": {"a": job}}, **sections}


def bodies(sections, *kinds):
    return [one.body for one in bundle_of(**sections).manifests if one.kind in kinds]


def templates(sections):
    """The head's comes before the workers'."""
    return list(pod_templates(bodies(sections, "RayCluster", "RayJob", "RayService", "Job")))


def main(template):
    return template["spec"]["containers"][0]


def volume_at(template, path, container=None):
    """The mount at a path without its name and path, and its volume without its name."""
    mounts = (container or main(template))["volumeMounts"]
    (mount,) = (dict(one) for one in mounts if one["mountPath"] == path)
    (volume,) = (dict(one) for one in template["spec"]["volumes"] if one["name"] == mount["name"])
    del mount["name"], mount["mountPath"], volume["name"]
    return mount, volume


def refusal(sections):
    (error,) = spec_errors(stack_text(**sections))
    return f"{error.path}: {error.message} {error.fix}"


def faults(stack):
    """The errors and warnings of a loaded stack, or of sections."""
    stack = loaded(**stack) if isinstance(stack, dict) else stack
    return [one for one in check_stack(stack, Review()) if one.severity != "unchecked"]


def broken_rules(stack):
    return sorted({one.rule for one in faults(stack)})
