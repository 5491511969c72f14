"""Settings of oauth2-proxy that leave Ray's dashboard open."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.security.heads import Head, head_behind, heads_selected
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.checks.templates import pod_templates

_Flags = dict[str, list[tuple[Field, str]]]

_UPSTREAM = re.compile(r"https?://(?P<service>[\w-]+)(\.(?P<namespace>[\w-]+))?[\w.-]*:8265\b")
# Patterns that match /api/jobs/, where code is submitted. A user's pattern is never run here.
_COVERS_JOBS = re.compile(r"(POST=)?\^?(/?|/api/?|/api/jobs/?)(\.[*+]\$?)?")
_PUBLIC_PROVIDERS = ("google", "github", "facebook", "linkedin")
_NARROWING = (
    "allowed-group",
    "google-group",
    "github-org",
    "github-team",
    "github-repo",
    "github-user",
    "config",
    "alpha-config",
)


@rule("security/open-login-proxy", "apps/Deployment", "apps/StatefulSet", "Pod", needs_others=True)
def open_login_proxy(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """An oauth2-proxy in front of Ray's dashboard lets nobody pass unknown.

    A route through such a proxy counts as authenticated. It is not, when its arguments skip the
    login for Ray's API or for every address, or admit every account of a public provider. That is
    an error when the head has no token auth, and a warning otherwise.
    """
    for template in pod_templates(subject):
        for container in template.containers():
            if "oauth2-proxy" not in str(container["image"].raw):
                continue
            flags = _flags(container)
            for head in list(_heads_behind(flags, subject, scope))[:1]:
                fault = warning if head.has_token_auth() or not head.subject else error
                target = f"the dashboard of {head.subject or 'a Ray head'}"
                for at, who, fix in _gaps(flags, container):
                    yield fault(at, f"The proxy lets {who} through to {target}.", fix)


def _flags(container: Field) -> _Flags:
    flags: _Flags = defaultdict(list)
    words = [*container["command"], *container["args"]]
    for word, following in zip(words, [*words[1:], Field(None)], strict=False):
        name, has_value, value = (word.text() or "").partition("=")
        if name.startswith("--"):
            flags[name[2:]].append((word, value if has_value else following.text() or ""))
    return flags


def _heads_behind(flags: _Flags, proxy: Subject, scope: Scope) -> Iterator[Head]:
    for match in filter(None, (_UPSTREAM.match(url) for _, url in flags["upstream"])):
        name, namespace = match["service"], match["namespace"] or proxy.namespace
        if service := scope.find("Service", name, namespace):
            yield from heads_selected(scope, namespace, service.body["spec"]["selector"].texts())
        elif head := head_behind(scope, namespace, name):
            yield head


def _gaps(flags: _Flags, container: Field) -> Iterator[tuple[Field, str, str]]:
    for at, pattern in (*flags["skip-auth-route"], *flags["skip-auth-regex"]):
        if _COVERS_JOBS.fullmatch(pattern):
            yield at, "anyone who submits a job", "Remove the argument, or keep it off /api/jobs."
    for at, addresses in flags["trusted-ip"]:
        if re.search(r"/0(,|$)", addresses):
            yield at, "every address", "Remove the argument."
    from_environment = container["envFrom"] or any(
        str(variable["name"].raw).startswith(("OAUTH2_PROXY_PROVIDER", "OAUTH2_PROXY_G"))
        or variable["name"].raw == "OAUTH2_PROXY_ALLOWED_GROUPS"
        for variable in container["env"]
    )
    provider = flags["provider"][-1][1] if flags["provider"] else "google"
    if any("//accounts.google.com" in issuer for _, issuer in flags["oidc-issuer-url"]):
        provider = "google"
    narrowed = from_environment or any(flags[name] for name in _NARROWING)
    for at, domain in flags["email-domain"]:
        if domain == "*" and provider in _PUBLIC_PROVIDERS and not narrowed:
            yield at, f"every {provider} account", "Name your own domain, or a group."
