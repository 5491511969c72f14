"""The names by which the pods of a Job or a StatefulSet find each other."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import find_one, known
from rayfleet.checks.model.kubernetes.commands import processes_of
from rayfleet.checks.rule import Fault, rule, warning
from rayfleet.checks.scope import Scope, Subject


@rule("kubernetes/unknown-host", "batch/Job", kinds.STATEFUL_SET, needs_others=True)
def unknown_host(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A pod that is addressed as `<name>-<index>.<service>` has that name.

    It takes a headless Service, which a StatefulSet names in `serviceName` and an Indexed Job in
    its pods' `subdomain`.
    """
    spec = subject.body["spec"]
    own = (
        spec["serviceName"]
        if subject.kind == kinds.STATEFUL_SET
        else spec["template"]["spec"]["subdomain"]
    )
    for process in processes_of(subject, scope) if subject.name else ():
        text = " ".join([*process.argv, *process.env.values()])
        if f"{subject.name}-0." not in text:
            continue
        host = re.search(
            rf"(?<![\w./-]){re.escape(subject.name)}-0\.([a-z][a-z0-9-]*+)(?![$_])", text
        )
        if host and (why := _unresolved(host[1], own, subject, scope)):
            yield warning(
                own,
                f"{host[0]} does not resolve: {why}.",
                "Give the address, this field and a headless Service one name.",
            )
            return


def _unresolved(domain: str, own: Field, subject: Subject, scope: Scope) -> str | None:
    if subject.kind == "batch/Job" and subject.body["spec"]["completionMode"].text() != "Indexed":
        return "only the pods of an Indexed Job have such names"
    if own.text() != domain:
        return f"{own.path[-1]} is {known(own) or 'not set'}"
    service = find_one(scope, "Service", domain, subject.namespace)
    if service and service.body["spec"]["clusterIP"].text() != "None":
        return f"{service} lacks clusterIP: None"
    return None
