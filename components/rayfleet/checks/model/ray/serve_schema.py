"""The keys of a Serve configuration in Ray 2.61, and a RayService's own."""

from rayfleet.checks.field import Field
from rayfleet.checks.model.embedded import Embedded, anything, embedded_yaml
from rayfleet.checks.model.llm.ray_serve import models_in
from rayfleet.checks.scope import Subject, per_subject

_LOGGING = anything("encoding log_level logs_dir enable_access_log additional_log_standard_attrs")
_AUTOSCALING = anything(
    "min_replicas initial_replicas max_replicas target_ongoing_requests metrics_interval_s "
    "look_back_period_s smoothing_factor upscale_smoothing_factor downscale_smoothing_factor "
    "upscaling_factor downscaling_factor downscale_delay_s downscale_to_zero_delay_s "
    "upscale_delay_s aggregation_function policy"
)
_ACTOR_OPTIONS = {
    **anything("num_cpus num_gpus memory accelerator_type label_selector fallback_strategy"),
    "resources": dict,
    "runtime_env": dict,
}
_DEPLOYMENT = {
    "name": str,
    **anything(
        "num_replicas max_ongoing_requests max_queued_requests backpressure_config user_config "
        "graceful_shutdown_wait_loop_s graceful_shutdown_timeout_s health_check_period_s "
        "health_check_timeout_s placement_group_strategy placement_group_bundle_label_selector "
        "max_replicas_per_node request_router_config gang_scheduling_config deployment_actors "
        "rolling_update_percentage max_surge_percent"
    ),
    "placement_group_bundles": [dict],
    "autoscaling_config": _AUTOSCALING,
    "ray_actor_options": _ACTOR_OPTIONS,
    "logging_config": _LOGGING,
}
_APPLICATION = {
    "name": str,
    "route_prefix": str,
    "import_path": str,
    "runtime_env": dict,
    "deployments": [_DEPLOYMENT],
    "args": dict,
    "logging_config": _LOGGING,
    **anything("host port autoscaling_policy external_scaler_enabled"),
}
SERVE_CONFIG = {
    "applications": [_APPLICATION],
    "proxy_location": str,
    "http_options": anything(
        "host port root_path request_timeout_s keep_alive_timeout_s ssl_keyfile ssl_certfile "
        "ssl_keyfile_password ssl_ca_certs"
    ),
    "grpc_options": anything("port grpc_servicer_functions request_timeout_s enable_reflection"),
    "logging_config": _LOGGING,
    **anything("controller_options tracing_config target_capacity config_id"),
}
RENAMED = {
    "max_concurrent_queries": "max_ongoing_requests",
    "target_num_ongoing_requests_per_replica": "target_ongoing_requests",
}


@per_subject
def serve_config_of(subject: Subject) -> Embedded:
    return embedded_yaml(subject.body["spec"]["serveConfigV2"])


@per_subject
def applications_of(subject: Subject) -> list[Field]:
    return [app for app in serve_config_of(subject).root["applications"] if type(app.raw) is dict]


@per_subject
def deployments_of(subject: Subject) -> list[Field]:
    """Those that are listed, and the `deployment_config` of each LLM."""
    listed = [item for app in applications_of(subject) for item in app["deployments"]]
    listed += (model.deployment for app in applications_of(subject) for model in models_in(app))
    return [item for item in listed if type(item.raw) is dict]


def serve_runtime_envs(subject: Subject) -> list[Field]:
    options = (item["ray_actor_options"] for item in deployments_of(subject))
    models = (model.config for app in applications_of(subject) for model in models_in(app))
    return [holder["runtime_env"] for holder in (*applications_of(subject), *options, *models)]
