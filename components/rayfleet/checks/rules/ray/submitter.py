"""A submitterPodTemplate, which may replace the line that submits the job."""

import re
from collections.abc import Iterator

from rayfleet.checks.model.accessors import known, script_of
from rayfleet.checks.model.ray.cluster import JOB_KINDS, cluster_of
from rayfleet.checks.model.ray.submitter import submitter_container
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.conventions.images import ImageRef

_WITHOUT_RAY = re.compile(
    r"docker\.io/(library/(busybox|alpine|ubuntu|debian|python)|curlimages/curl|bitnami/kubectl)"
)
_SUBMITS_NOTHING = re.compile(
    r"(\S*sh (-\w+ )+(-- )?)?((echo|sleep|true)\b[^;&|\n]*(&&|[;\n])?\s*)+"
)


@rule("ray/job-never-submitted", *JOB_KINDS)
def job_never_submitted(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A submitter of your own submits the job, under the id that KubeRay waits for.

    Without `command`, KubeRay replaces `args` with its own line, which needs Ray in the image.
    With one, it runs neither entrypoint nor runtimeEnvYAML.
    """
    cluster = cluster_of(subject)
    container = submitter_container(cluster)
    if not container or cluster.submission_mode != "K8sJobMode":
        return
    script, image = script_of(container), container["image"]
    if not container["command"].raw:
        if container["args"].raw:
            message = "Without command, KubeRay replaces the submitter's args with its own."
            yield warning(container["args"], message, "Give command too, or remove args.")
        if _WITHOUT_RAY.fullmatch(ImageRef.parse(known(image)).full_name):
            message = f"The submitter runs `ray job submit`, and {image.raw} has no Ray."
            yield error(image, message, "Use the head's image.")
    elif _SUBMITS_NOTHING.fullmatch(script[:500]):
        message = "The submitter's command replaces `ray job submit`, and submits nothing."
        yield warning(container["command"], message, "Remove it.")
    elif "ray job submit" in script and not re.search("--(submission|job)-id", script):
        message = "`ray job submit` has no --submission-id, so KubeRay never finds the job."
        yield warning(container["command"], message, "Pass --submission-id=$RAY_JOB_SUBMISSION_ID.")
    elif cluster.job["runtimeEnvYAML"] and "submit" in script and "runtime-env" not in script:
        message = "With a command on the submitter, nothing passes runtimeEnvYAML to Ray."
        yield warning(cluster.job["runtimeEnvYAML"], message, "Pass --runtime-env-json yourself.")
