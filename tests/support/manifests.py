"""Objects for `rayfleet:manifests`."""

WEB_SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}}


def web_deployment(cpu="100m", replicas=2, kind="Deployment"):
    resources = {"requests": {"cpu": cpu, "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    pod = {"containers": [{"name": "web", "image": "nginx:1.27", "resources": resources}]}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}
