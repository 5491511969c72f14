"""Rules on the Prometheus Operator's objects, Prometheus and Grafana."""
