import pulumi
import pytest

from rayfleet.checks.review import Review
from rayfleet.checks.stack import check_stack
from rayfleet.graph.loaded import render_loaded
from rayfleet.kubernetes.ingress import DashboardIngress
from rayfleet.render.late import Ref
from rayfleet.render.objects import NO_WAIT
from rayfleet.spec.freeform import DELETE
from rayfleet.spec.ingress import IngressSpec
from tests.support.aws.stacks import eks_clusters, registered
from tests.support.ingress import CERTIFICATE, INGRESS, RAY, ingress_sections
from tests.support.mocks import registered_by
from tests.support.rules import as_yaml, findings_for, ray_cluster
from tests.support.stacks import (
    CLUSTERS,
    bundle_of,
    config_of,
    loaded,
    spec_errors,
    stack_text,
)

ALB = "alb.ingress.kubernetes.io/"
NGINX = {"certificateArn": DELETE, "className": "nginx-internal", "tlsSecret": "wildcard"}
VERSION = {"version": "2.58.0"}
JOB = VERSION | {"entrypoint": "python a.py"}


def objects(patch="{}", **sections):
    manifests = bundle_of(**ingress_sections(patch, **sections)).manifests
    return {(m.kind, m.name): m.body for m in manifests}


def arguments(found, dashboard):
    pod = found["Deployment", f"{dashboard}-login"]["spec"]["template"]["spec"]
    return pod["containers"][0]["args"]


def test_the_balancer_is_internal_speaks_only_tls_and_leads_only_to_the_proxy():
    ingress = objects("reachableFrom: [10.1.0.0/16]")["Ingress", "dashboards"]
    assert ingress["metadata"]["annotations"].items() >= {
        (f"{ALB}scheme", "internal"),
        (f"{ALB}listen-ports", '[{"HTTPS": 443}]'),
        (f"{ALB}certificate-arn", CERTIFICATE),
        (f"{ALB}inbound-cidrs", "10.1.0.0/16"),
    }
    (rule,) = ingress["spec"]["rules"]
    assert rule["host"] == "train.ml.example.com"
    assert rule["http"]["paths"][0]["backend"]["service"]["name"] == "train-login"


def test_another_controller_gets_a_tls_secret_and_nothing_of_aws():
    ingress = objects(NGINX)["Ingress", "dashboards"]
    assert "annotations" not in ingress["metadata"]
    assert ingress["spec"]["tls"] == [{"hosts": ["train.ml.example.com"], "secretName": "wildcard"}]


def test_the_secrets_are_late_and_in_no_workloads_namespace():
    secret = objects()["Secret", "login"]
    assert secret["metadata"]["namespace"] == "rayfleet-ingress"
    assert secret["stringData"] == {n: Ref("secrets", n, secret=True) for n in ("client", "cookie")}
    theirs = {"fromConfig": DELETE, "secret": "sso"}
    oidc = {"clientSecret": theirs | {"key": "a"}, "cookieSecret": theirs | {"key": "b"}}
    assert ("Secret", "login") not in objects({"oidc": oidc})


def test_only_its_own_proxy_is_admitted_to_the_head_and_the_workload_is_as_it_was():
    found, before = objects(), bundle_of(ray=RAY).manifests
    assert all(found[m.kind, m.name] == m.body for m in before if m.kind != "ConfigMap")
    policy = found["NetworkPolicy", "rayfleet-ingress.train"]
    (rule,) = policy["spec"]["ingress"]
    proxy = found["Deployment", "train-login"]["spec"]["template"]["metadata"]["labels"]
    head = found["RayCluster", "train"]["spec"]["headGroupSpec"]["template"]["metadata"]["labels"]
    assert policy["metadata"]["namespace"] == "research"
    assert policy["spec"]["podSelector"]["matchLabels"] == head | {"ray.io/node-type": "head"}
    assert rule["from"][0]["podSelector"]["matchLabels"] == proxy
    assert rule["ports"] == [{"protocol": "TCP", "port": 8265}]


def test_a_head_with_no_policy_stays_open_unless_its_team_has_a_boundary():
    ray = {"clusters": {"train": RAY["clusters"]["train"] | {"network": {"policy": False}}}}
    teams = {"teams": "{research: {queues: [a]}}", "volcano": "{queues: {a: {}}}"}
    assert ("NetworkPolicy", "rayfleet-ingress.train") not in objects(ray=ray)
    assert ("NetworkPolicy", "rayfleet-ingress.train") in objects(ray=ray, **teams)


def test_each_kind_of_backend_has_its_address():
    ray = {
        "clusters": {"train": VERSION | {"upgrade": "sideBySide"}},
        "jobs": {"train": JOB | {"namespace": "batch"}},
    }
    dashboards = """dashboards:
      train: {ray: clusters.train}
      job: {ray: jobs.train, allow: {emailDomains: [example.com]}}
      grafana: {}
      runs: {service: {name: mlflow, namespace: tools, port: 5000}}
    """
    found = objects(dashboards, ray=ray, monitoring={})
    assert {name: arguments(found, name)[1] for name in ("train", "job", "grafana", "runs")} == {
        "train": "--upstream=http://train-active-svc.default.svc:8265/",
        "job": "--upstream=http://train-head-svc.batch.svc:8265/",
        "grafana": "--upstream=http://monitoring-grafana.monitoring.svc:80/",
        "runs": "--upstream=http://mlflow.tools.svc:5000/",
    }
    assert "--allowed-group=ml" in set(arguments(found, "train")) - set(arguments(found, "job"))
    charts = bundle_of(**ingress_sections(dashboards, ray=ray, monitoring={})).charts
    assert "https://grafana.ml.example.com" in repr([chart.values for chart in charts])


EXISTING_EKS = {"name": "lab", "region": "us-east-1", "version": "1.35", "vpcId": "vpc-01234567"}
THEIR_EKS = {
    "main": CLUSTERS["main"]
    | {"existing": {"context": "lab", "eks": EXISTING_EKS}, "loadBalancerController": {}}
}


@pytest.mark.parametrize(
    ("clusters", "patch", "vpcs"),
    [
        (eks_clusters(), {}, [Ref("main.vpc", "id")]),
        (eks_clusters(), NGINX, []),
        (eks_clusters(loadBalancerController={"install": False}), {}, []),
        (CLUSTERS, {}, []),
        (THEIR_EKS, {}, ["vpc-01234567"]),
    ],
)
def test_the_controller_comes_with_its_role_where_it_is_needed(clusters, patch, vpcs):
    stack = loaded(**ingress_sections(patch, clusters))
    bundle, name = render_loaded(stack), "aws-load-balancer-controller"
    assert [c.values["vpcId"] for c in bundle.clusters["main"].charts if c.name == name] == vpcs
    roles = [r.name for region in bundle.aws.values() for r in region.resources if name in r.name]
    assert bool(roles) == bool(vpcs)
    found = check_stack(stack, Review(("baseline", "production")))
    assert [str(f) for f in found if "rayfleet-ingress" in f.object] == []


def test_the_ingress_goes_before_the_controller_that_must_delete_its_balancer():
    theirs = {"fromConfig": DELETE, "secret": "sso", "key": "cookie"}
    sections = ingress_sections({"oidc": {"cookieSecret": theirs}}, THEIR_EKS)
    bundle, made = registered(config_of(**sections))
    (ingress,) = (r for r in made.values() if r.type.endswith(":Ingress"))
    assert {"main.aws-load-balancer-controller", "main.train-login", "main.rayfleet-ingress"} <= {
        made[urn].name for urn in ingress.dependencies
    }
    on_cluster = [r for r in made.values() if r.type.startswith("kubernetes:")]
    cluster = bundle.clusters["main"]
    assert len(on_cluster) == len(cluster.manifests) + len(cluster.charts)


@pytest.mark.parametrize(
    ("patch", "sections", "words"),
    [
        ("dashboards: {trian: {}}", {}, "Did you mean 'train'?"),
        ("dashboards: {grafana: {}}", {}, "installs no Grafana"),
        ({"allow": DELETE}, {}, "says who may log in"),
        ({"allow": {"groups": DELETE}}, {}, "would admit everyone"),
        ("allow: {emailDomains: ['*']}", {}, "not a valid domain"),
        ({"certificateArn": DELETE}, {}, "A login needs TLS"),
        (NGINX | {"className": "alb"}, {}, "cannot read a certificate from a Secret"),
        (NGINX | {"reachableFrom": ["10.0.0.0/8"]}, {}, "only on AWS's load balancer"),
        ("oidc: {issuer: 'http://login.example.com'}", {}, "https address"),
        ("oidc: {clientSecret: hunter2}", {}, "A secret is not written here"),
        ("oidc: {cookieSecret: {fromConfig: client}}", {}, "could forge sessions"),
        ("namespace: research", {}, "can read the login's secrets"),
        ("{}", {"ray": {"jobs": {"train": JOB | {"schedule": "0 1 * * *"}}}}, "scheduled job"),
        ("{}", {"ray": RAY | {"jobs": {"train": JOB}}}, "clusters.train or jobs.train"),
        (
            {"certificateArn": CERTIFICATE.replace("east-1", "west-2")},
            {"clusters": eks_clusters()},
            "not in us-east-1",
        ),
    ],
)
def test_refusals(patch, sections, words):
    (finding,) = spec_errors(stack_text(**ingress_sections(patch, **sections)))
    assert words in f"{finding.message} {finding.fix}"
    assert "hunter2" not in str(finding)


def alone(name, cookie):
    service = {"service": {"name": "grafana", "namespace": "tools", "port": 80}}
    spec = IngressSpec(**INGRESS | {"namespace": name, "dashboards": {"grafana": service}})
    return DashboardIngress(name, spec, secrets={"client": "c", "cookie": cookie})


def test_two_live_in_one_program_and_a_key_of_the_wrong_size_stops_it():
    made = registered_by(lambda: [alone("a", "k" * 32), alone("b", "k" * 43 + "=")])
    assert [r.name for r in made.values() if r.type.endswith(":Ingress")] == [
        "a.dashboards",
        "b.dashboards",
    ]
    with pytest.raises(pulumi.RunError, match="openssl rand -hex 16"):
        registered_by(lambda: alone("a", "k" * 33))


TLS = {f"{ALB}certificate-arn": CERTIFICATE}
PUBLIC, LOGIN = {f"{ALB}scheme": "internet-facing"}, {f"{ALB}auth-type": "oidc"}
BOTH_PORTS = {f"{ALB}listen-ports": '[{"HTTP": 80}, {"HTTPS": 443}]'}


def route(annotations, on_service=None):
    backend = {"service": {"name": "door", "port": {"number": 8265}}}
    ingress = {"ingressClassName": "alb", "defaultBackend": backend}
    service = {"selector": {"ray.io/cluster": "demo"}, "ports": [{"port": 8265}]}
    return [
        {"apiVersion": api, "kind": kind, "metadata": {"name": "door", "annotations": own or {}}}
        | {"spec": spec}
        for api, kind, own, spec in (
            ("networking.k8s.io/v1", "Ingress", annotations, ingress),
            ("v1", "Service", on_service, service),
        )
    ]


def severities(rule, *objects):
    return [f.severity.value for f in findings_for(as_yaml(*objects), f"security/{rule}")]


@pytest.mark.parametrize(
    ("annotations", "on_service", "exposed", "without_login"),
    [
        (PUBLIC | LOGIN | TLS, None, [], []),
        (PUBLIC | TLS, LOGIN, [], []),
        (PUBLIC | LOGIN | TLS, {f"{ALB}auth-type": "none"}, ["error"], []),
        (PUBLIC | LOGIN, None, ["warning"], []),
        (PUBLIC | LOGIN | TLS | BOTH_PORTS, None, ["error"], []),
        (PUBLIC | LOGIN | BOTH_PORTS | {f"{ALB}ssl-redirect": "443"}, None, [], []),
        (PUBLIC | LOGIN | TLS, {f"{ALB}auth-on-unauthenticated-request": "allow"}, ["error"], []),
        (PUBLIC | TLS | {f"{ALB}mutual-authentication": '[{"mode": "off"}]'}, None, ["error"], []),
        (PUBLIC | TLS | {f"{ALB}mutual-authentication": '[{"mode": "verify"}]'}, None, [], []),
        (TLS, None, [], ["warning"]),
        (LOGIN | BOTH_PORTS, None, [], ["warning"]),
        (LOGIN | TLS, None, [], []),
    ],
)
def test_rules_tell_a_login_from_an_open_route(annotations, on_service, exposed, without_login):
    manifests = [ray_cluster(), *route(annotations, on_service)]
    assert severities("route-to-ray-head", *manifests) == exposed
    assert severities("ray-head-without-login", *manifests) == without_login


@pytest.mark.parametrize(
    ("more", "open_"),
    [
        ([], False),
        (["--skip-auth-route=^/api"], True),
        (["--skip-auth-regex", ".*"], True),
        (["--skip-auth-route=GET=^/api/healthz$"], False),
        (["--trusted-ip=0.0.0.0/0"], True),
        (["--trusted-ip=10.0.0.0/24"], False),
        (["--email-domain=*", "--provider=github"], True),
        (["--email-domain=*", "--provider=github", "--github-org=example"], False),
    ],
)
@pytest.mark.parametrize(("auth", "severity"), [("token", "warning"), ("none", "error")])
def test_a_patch_that_opens_the_proxy_is_found(more, open_, auth, severity):
    ray = {"clusters": {"train": RAY["clusters"]["train"] | {"auth": auth}}}
    args = ["--upstream=http://train-head-svc.research.svc:8265/", *more]
    pod = {"containers": [{"name": "oauth2-proxy", "args": args}]}
    patch = {"proxy": {"patch": {"spec": {"template": {"spec": pod}}}}}
    manifests = objects(patch, ray=ray)
    pair = manifests["RayCluster", "train"], manifests["Deployment", "train-login"]
    assert severities("open-login-proxy", *pair) == [severity] * open_


def test_a_deploy_waits_for_the_proxy_and_not_for_its_endpoints():
    found = objects()

    assert found["Service", "train-login"]["metadata"]["annotations"] == NO_WAIT
    assert "annotations" not in found["Deployment", "train-login"]["metadata"]
