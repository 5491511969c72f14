"""A RayService's serveConfigV2: the document and its applications."""

import re
from collections.abc import Iterator

from rayfleet.checks import kinds
from rayfleet.checks.faults.runtime_env import runtime_env_faults
from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import noun, unknown_keys, wrong_types
from rayfleet.checks.model.ray.cluster import cluster_of
from rayfleet.checks.model.ray.history import SERVE_KEYS_GONE
from rayfleet.checks.model.ray.serve_schema import (
    RENAMED,
    SERVE_CONFIG,
    applications_of,
    serve_config_of,
    serve_runtime_envs,
)
from rayfleet.checks.rule import Fault, error, rule, warning
from rayfleet.checks.scope import Scope, Subject
from rayfleet.spec.problems import choices, shown

_PROXY_LOCATIONS = ("EveryNode", "HeadOnly", "Disabled")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@rule("ray/invalid-serve-config", kinds.RAY_SERVICE)
def invalid_serve_config(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """serveConfigV2 is YAML of the shape that Serve takes, with a list of applications.

    To the API server it is only a string. Serve refuses it once the cluster has started, and the
    RayService never becomes ready.
    """
    at, config = subject.body["spec"]["serveConfigV2"], serve_config_of(subject)
    if config.problem:
        yield error(at, f"serveConfigV2 cannot be read: {config.problem}", "Correct the text.")
        return
    for wrong, expected in wrong_types(config.root, SERVE_CONFIG):
        yield error(
            wrong, f"Serve takes {expected} here, not {noun(wrong.raw)}.", f"Write {expected}."
        )
    if not config.root["applications"].raw:
        refused = config.root and not config.root["applications"]
        yield (error if refused else warning)(
            at,
            "serveConfigV2 has no applications, so the RayService never becomes ready.",
            "List each under `applications`, with its name and import_path.",
        )
    location = config.root["proxy_location"]
    if (text := location.text()) is not None and text not in _PROXY_LOCATIONS:
        yield error(
            location, f"proxy_location {shown(text)} is unknown.", choices(text, _PROXY_LOCATIONS)
        )


@rule("ray/unknown-serve-key", kinds.RAY_SERVICE)
def unknown_serve_key(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each key in serveConfigV2 is one that Serve reads at that place.

    Serve drops any other without a word, so `num_gpus` outside `ray_actor_options` gives a replica
    no GPU. The keys are those of Ray 2.61, and the former ones that the object's version reads.
    """
    version = cluster_of(subject).release
    for at, key, fix in unknown_keys(serve_config_of(subject).root, SERVE_CONFIG):
        holder = next(step for step in reversed(at.path[:-1]) if isinstance(step, str))
        if version and version < SERVE_KEYS_GONE.get(f"{holder}.{key}", ()):
            continue
        if key in RENAMED:
            fix = f"It is now {RENAMED[key]}."
        elif key == "route_prefix":
            fix = "Set it on the application."
        if at.path[-2] == "logging_config":
            yield error(at, f"Serve refuses {shown(key)} in logging_config.", fix)
        else:
            yield warning(at, f"Serve ignores {shown(key)} at this place in serveConfigV2.", fix)


@rule("ray/invalid-serve-application", kinds.RAY_SERVICE)
def invalid_serve_application(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Each Serve application has an import path, and a name and route of its own.

    The name defaults to `default` and the route to `/`. A route starts with a slash and does not
    end with one. Serve refuses the whole configuration otherwise.
    """
    taken: set[tuple[str, str]] = set()
    for app in applications_of(subject):
        for key, default in (("name", "default"), ("route_prefix", "/")):
            value = app[key].text() if key in app.raw else default
            if value is not None and (key, value) in taken:
                yield error(
                    app[key],
                    f"Two Serve applications have the {key} '{value}'"
                    + ("." if app[key] else " (the default)."),
                    f"Give each its own {key}.",
                )
            elif value is not None:
                taken.add((key, value))
        yield from _application(app)


def _application(app: Field) -> Iterator[Fault]:
    if app["name"].raw == "":
        yield error(app["name"], "A Serve application's name is empty.", "Name it.")
    route = app["route_prefix"].text()
    if route not in (None, "/") and not re.fullmatch(r"/[^{}]*[^{}/]", route or ""):
        yield error(
            app["route_prefix"],
            f"Serve refuses the route_prefix {shown(route)}.",
            "Start it with '/', do not end it with one, and use no {wildcards}.",
        )
    path = app["import_path"]
    if not path:
        yield error(path, "The application has no import_path.", "Write it like module:app.")
    elif (text := path.text()) is not None and not _is_import_path(text):
        yield error(
            path,
            f"import_path {shown(text)} is not a module and an attribute.",
            "Write it like package.module:app, with no slash and no .py.",
        )
    for key in ("host", "port"):
        if app[key]:
            yield error(
                app[key], f"Serve refuses {key} on an application.", "Move it to http_options."
            )
    if app["external_scaler_enabled"].raw is True:
        for at in filter(None, (item["autoscaling_config"] for item in app["deployments"])):
            yield error(at, "external_scaler_enabled excludes autoscaling_config.", "Keep one.")


def _is_import_path(text: str) -> bool:
    module, _, attribute = text.partition(":") if ":" in text else text.rpartition(".")
    is_file = "/" in module or (module.endswith(".py") and ":" in text) or attribute == "py"
    return bool(attribute) and ":" not in attribute and all(module.split(".")) and not is_file


@rule("ray/invalid-serve-runtime-env", kinds.RAY_SERVICE)
def invalid_serve_runtime_env(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """A runtime_env in serveConfigV2 is one that Ray accepts, with remote code only.

    Nothing uploads a local working_dir for a RayService. Values in env_vars are strings.
    """
    for env in serve_runtime_envs(subject):
        yield from runtime_env_faults(env, uploads=False)


@rule("ray/serve-proxy-unreachable", kinds.RAY_SERVICE)
def serve_proxy_unreachable(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Serve's proxies run where KubeRay sends traffic and probes.

    A worker is ready only while its own proxy answers, and the head is in the Serve Service only
    while its proxy does. A proxy on loopback takes no traffic from the Service.
    """
    config, cluster = serve_config_of(subject).root, cluster_of(subject)
    host, location = config["http_options"]["host"], config["proxy_location"]
    if host.raw in _LOOPBACK:
        yield error(
            host,
            f"http_options.host is {host.raw}, so no Service can reach Serve's proxies.",
            "Use 0.0.0.0.",
        )
    head_excluded = subject.body["spec"]["excludeHeadPodFromServeSvc"].flag()
    if head_excluded and (location.raw == "HeadOnly" or not cluster.workers):
        yield error(
            subject.body["spec"]["excludeHeadPodFromServeSvc"],
            "excludeHeadPodFromServeSvc leaves the Serve Service without endpoints: only the "
            "head has a proxy (proxy_location HeadOnly, or no workers).",
            "Remove it, or run proxies on workers.",
        )
    elif location.raw == "Disabled":
        # KubeRay asks only the head's proxy, and the workers' probes may be the user's own.
        yield (warning if any(g.container["readinessProbe"] for g in cluster.workers) else error)(
            location,
            "With proxy_location Disabled the Serve Service has no endpoints, and the RayService "
            "never becomes ready.",
            "Use EveryNode.",
        )
    elif location.raw == "HeadOnly" and any(
        not g.container["readinessProbe"] for g in cluster.workers
    ):
        yield warning(
            location,
            "With proxy_location HeadOnly no worker becomes ready: KubeRay probes each one's "
            "proxy.",
            "Use EveryNode.",
        )
