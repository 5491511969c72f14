"""Prometheus, Grafana and Alertmanager, with their monitors, alerts and dashboards."""
