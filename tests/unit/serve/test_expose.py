"""Publishing a service, its incremental upgrade and its sizes: objects, findings and impacts."""

import pytest

from rayfleet.report.diff.impact import Level
from tests.support.edits import diff_of, side
from tests.support.serving import (
    EXPOSE,
    PLAIN,
    QWEN,
    config,
    errors,
    findings,
    llm,
    objects,
    sections,
    serve_config,
)
from tests.support.stacks import bundle_of

ALB = "alb.ingress.kubernetes.io/"
INTERNAL = PLAIN | {"expose": EXPOSE}
INCREMENTAL = {"upgrade": "incremental"}
EXISTING = {"existing": {"context": "mine"}}
NGINX = {"className": "nginx-internal", "tlsSecret": "tls", "via": {"namespace": "nginx"}}


def exposed(**keys):
    return PLAIN | {"expose": {"host": EXPOSE["host"]} | keys}


def public(*ranges):
    return exposed(public=True, **{"from": list(ranges)})


def charts(service, **options):
    return {one.chart.name for one in bundle_of(**sections(service, **options)).charts}


def ports_open_to(policy, words):
    rules = (rule for rule in policy["spec"]["ingress"] if words in str(rule["from"]))
    return [port["port"] for rule in rules for port in rule["ports"]]


def test_host_and_from_give_an_internal_balancer_with_tls_to_serves_port_alone():
    found = objects(INTERNAL)
    ingress = found["Ingress"]
    settings = {k.removeprefix(ALB): v for k, v in ingress["metadata"]["annotations"].items()}
    ((path,),) = (rule["http"]["paths"] for rule in ingress["spec"]["rules"])

    assert (settings["scheme"], settings["inbound-cidrs"]) == ("internal", "10.0.0.0/8")
    assert settings["listen-ports"] == '[{"HTTPS": 443}]'
    assert path["backend"]["service"] == {"name": "chat-serve-svc", "port": {"number": 8000}}
    assert ports_open_to(found["NetworkPolicy"], "10.7.0.0/16") == [8000]
    assert found["PodDisruptionBudget"]["spec"]["minAvailable"] == 2
    assert charts(INTERNAL) - charts(PLAIN) == {"aws-load-balancer-controller"}
    assert found["RayService"] == objects(PLAIN)["RayService"]
    assert findings(INTERNAL) == set()


def test_an_llms_balancer_waits_for_long_answers_and_serve_outlasts_it():
    service = llm(a=QWEN) | {"expose": EXPOSE}
    attributes = objects(service)["Ingress"]["metadata"]["annotations"]

    assert "idle_timeout.timeout_seconds=600" in attributes[ALB + "load-balancer-attributes"]
    assert serve_config(service)["http_options"]["keep_alive_timeout_s"] > 600


def test_another_controller_gets_its_secret_and_its_pods_are_admitted():
    found = objects(exposed(**NGINX))

    assert found["Ingress"]["spec"]["tls"] == [{"hosts": ["chat.example.com"], "secretName": "tls"}]
    assert "annotations" not in found["Ingress"]["metadata"]
    assert ports_open_to(found["NetworkPolicy"], "nginx") == [8000]
    assert charts(exposed(**NGINX)) == charts(PLAIN)


def test_a_gateway_gets_a_route_on_its_https_listener():
    found = objects(exposed(gateway={"name": "in", "listener": "https"}, via={"namespace": "gw"}))

    assert found["HTTPRoute"]["spec"]["parentRefs"] == [{"name": "in", "sectionName": "https"}]
    assert "Ingress" not in found


def test_an_incremental_service_is_reached_only_through_its_gateway():
    clients = {"a": {"namespace": "apps"}, "b": {"namespace": "admins", "ports": ["dashboard"]}}
    service = INTERNAL | INCREMENTAL | {"network": {"clients": clients}}
    found = objects(service)
    ray, proxies = (found[f"NetworkPolicy/chat-rayservice{end}"] for end in ("", "-gateway"))
    front = found["Service/chat-gateway-svc"]["spec"]

    assert "'name': 'chat-gateway-svc'" in str(found["Ingress"])
    assert front["selector"] == proxies["spec"]["podSelector"]["matchLabels"]
    assert (ports_open_to(ray, "chat-gateway"), ports_open_to(ray, "10.7.0.0")) == ([8000], [])
    for caller, ports in {"10.7.0.0": [10080], "apps": [10080], "admins": []}.items():
        assert ports_open_to(proxies, caller) == ports
    assert findings(service) == set()


def test_only_a_service_without_a_class_brings_the_gateway_api():
    own = PLAIN | INCREMENTAL | {"incremental": {"gatewayClass": "istio"}}

    assert "gateway-helm" in charts(PLAIN | INCREMENTAL, **EXISTING)
    assert charts(own) == charts(PLAIN)
    assert findings(own) == {"warning ray/serve-controller-missing"}
    assert findings(own, **EXISTING) == {"unchecked ray/serve-controller-missing"}


def test_an_incremental_upgrade_needs_room_for_a_second_minimum_only():
    model = llm(a=QWEN | {"replicas": 3})
    held = PLAIN | {"workers": {"gpu": {"pool": "gpu", "gpu": 4, "min": 3, "max": 4}}}

    assert findings(model) == findings(held | INCREMENTAL) == {"warning fit/no-room-for-upgrade"}
    assert findings(model | INCREMENTAL) == set()


def test_the_whole_internet_gets_a_warning():
    assert findings(public("0.0.0.0/0")) == {"warning security/serve-open-to-internet"}
    assert findings(public("198.51.100.0/24")) == set()


@pytest.mark.parametrize(
    ("service", "words"),
    [
        (public(), "from: Serve has no login"),
        (exposed(host="https://chat.example.com"), "not a valid domain"),
        (exposed(className="nginx"), "has no certificate"),
        (exposed(className="nginx", tlsSecret="tls"), "via: The network policy would block"),
        (exposed(**NGINX, **{"from": ["10.0.0.0/8"]}), "only on AWS's load balancer"),
        (exposed(certificateArn="arn:aws:acm:eu-west-1:111122223333:certificate/1"), "us-east-1"),
        (PLAIN | {"incremental": {}}, "would do nothing"),
        (PLAIN | INCREMENTAL | {"workers": {}}, "needs Ray's autoscaler"),
        (PLAIN | INCREMENTAL | {"incremental": {"stepPercent": 30}}, "more than the 25%"),
        (PLAIN | INCREMENTAL | {"incremental": {"intervalSeconds": 90}}, "takes 1710 s"),
    ],
)
def test_a_contradiction_is_one_error(service, words):
    (error,) = errors(service)

    assert words in error


def sized(least, most, **keys):
    return PLAIN | {"workers": {"cpu": {"min": least, "max": most}}} | keys


EDITS = {
    "going public": (INTERNAL, public("198.51.100.0/24"), "goes-public interrupts"),
    "public from the start": (PLAIN, public("198.51.100.0/24"), "goes-public"),
    "more of the internet": (public("198.51.100.0/24"), public("198.51.0.0/16"), "goes-public"),
    "less of it": (public("198.51.0.0/16"), public("198.51.100.0/24"), "cuts-access"),
    "no longer exposed": (INTERNAL, PLAIN, "cuts-access"),
    "another strategy": (PLAIN, PLAIN | INCREMENTAL, "interrupts"),
    "in steps": (PLAIN | INCREMENTAL, PLAIN | INCREMENTAL | {"version": "2.59.0"}, "needs-room"),
    "a lower max": (sized(2, 4), sized(2, 3), "removes-pods"),
    "a max on edition 0": (sized(2, 4, podDefaults=0), sized(2, 5, podDefaults=0), "needs-room"),
}


@pytest.mark.parametrize(("old", "new", "effects"), EDITS.values(), ids=EDITS)
def test_diff_knows_the_edit(old, new, effects):
    diff = diff_of(side(config(old)), side(config(new)))
    found = {str(one.effect) for one in diff.impacts if one.level > Level.SAFE}

    assert set(effects.split()) <= found
    assert ("goes-public" in found) == ("goes-public" in effects)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (sized(2, 4), sized(2, 9)),
        (sized(2, 4, upgrade="recreate"), sized(3, 9, upgrade="recreate")),
        (llm(a=QWEN | {"max": 2}), llm(a=QWEN | {"max": 3})),
    ],
)
def test_a_higher_max_is_safe(old, new):
    diff = diff_of(side(config(old)), side(config(new)))

    assert diff.level == Level.SAFE
    assert any("goes from" in one.detail for one in diff.impacts)
