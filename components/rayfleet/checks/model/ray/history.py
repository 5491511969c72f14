"""When Ray gained and lost its options, read from the wheels of its releases from 2.9 to 2.61."""

from rayfleet.conventions.version_numbers import Version


def _by_minor(table: dict[int, str]) -> dict[str, Version]:
    return {name: (2, minor, 0) for minor, names in table.items() for name in names.split()}


FLAGS_SINCE = _by_minor(
    {
        41: "include-log-monitor redis-username",
        45: "cgroup-path enable-resource-isolation labels-file object-spilling-directory "
        "system-reserved-cpu system-reserved-memory",
        55: "proxy-server-url",
    }
)
FLAGS_GONE = _by_minor(
    {
        44: "redis-max-memory",
        48: "dashboard-grpc-port gcs-server-port plasma-store-socket-name raylet-socket-name "
        "storage",
    }
)
"""Each with the first release that lacks it."""

SERVE_APPLICATIONS_SINCE: Version = (2, 4, 0)
"""From Ray's manual."""
SERVE_KEYS_SINCE = _by_minor(
    {
        10: "deployments.max_ongoing_requests deployments.max_queued_requests "
        "autoscaling_config.target_ongoing_requests autoscaling_config.upscaling_factor "
        "autoscaling_config.downscaling_factor",
        44: "logging_config.additional_log_standard_attrs",
        45: "grpc_options.request_timeout_s",
        48: "deployments.request_router_config",
        50: "autoscaling_config.downscale_to_zero_delay_s autoscaling_config.policy "
        "http_options.ssl_ca_certs http_options.ssl_certfile http_options.ssl_keyfile "
        "http_options.ssl_keyfile_password",
        51: "autoscaling_config.aggregation_function applications.autoscaling_policy",
        53: "applications.external_scaler_enabled",
        54: "deployments.placement_group_bundle_label_selector ray_actor_options.label_selector "
        "ray_actor_options.fallback_strategy",
        55: "deployments.deployment_actors deployments.gang_scheduling_config",
        56: "deployments.rolling_update_percentage .controller_options",
        58: "deployments.backpressure_config",
        59: ".tracing_config",
        60: "deployments.max_surge_percent grpc_options.enable_reflection",
    }
)
"""Each after the key that holds it, and a dot."""
SERVE_KEYS_GONE = _by_minor(
    {
        32: "ray_actor_options.object_store_memory",
        33: "deployments.max_concurrent_queries "
        "autoscaling_config.target_num_ongoing_requests_per_replica",
        39: "deployments.route_prefix",
        48: "deployments.request_router_class",
    }
)

INSTALLERS_SINCE = _by_minor({40: "uv"})
SCHEMES_SINCE = _by_minor({48: "azure", 50: "abfss", 56: "http", 60: "local"})
ARCHIVES_SINCE = _by_minor({56: ".tar.gz .tgz", 60: ".tar.xz"})
