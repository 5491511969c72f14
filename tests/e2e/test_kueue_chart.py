"""Kueue's real chart, as Helm renders it with our values."""

import pytest
import yaml

from rayfleet.conventions.operators import CONFIG_KEY
from rayfleet.sources.charts import read_chart
from rayfleet.sources.crds import with_compact_crds
from rayfleet.spec.operator import ChartSourceSpec
from rayfleet.versions import KUEUE_CHART
from tests.support.charts import real_chart, templated
from tests.support.stacks import bundle_of


@pytest.mark.parametrize("keep", [True, False])
def test_its_crds_are_kept_and_our_settings_reach_its_objects(keep, tmp_path):
    bundle = bundle_of(kueue={"ignoredNamespaces": ["tools"]}, monitoring={})
    (release,) = (one for one in bundle.charts if one.chart == KUEUE_CHART)
    files = read_chart(KUEUE_CHART, ChartSourceSpec(path=str(real_chart(KUEUE_CHART))), tmp_path)
    for path, content in with_compact_crds(files, keep=keep).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)

    objects = templated(release, tmp_path)

    def of(kind):
        return [one for one in objects if one["kind"] == kind]

    notes = [one["metadata"]["annotations"] for one in of("CustomResourceDefinition")]
    assert [one.get("helm.sh/resource-policy") for one in notes] == ["keep" if keep else None] * 11
    (container,) = of("Deployment")[0]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"registry.k8s.io/kueue/kueue:v{KUEUE_CHART.version}"
    assert [one["spec"]["minAvailable"] for one in of("PodDisruptionBudget")] == [1]
    config = yaml.safe_load(of("ConfigMap")[0]["data"][CONFIG_KEY])
    hooks = {hook["name"]: hook for hook in of("MutatingWebhookConfiguration")[0]["webhooks"]}
    for name in ("mpod.kb.io", "mjob.kb.io", "mrayjob.kb.io"):
        assert hooks[name]["namespaceSelector"] == config["managedJobsNamespaceSelector"]
    assert "tools" in str(config["managedJobsNamespaceSelector"])
    assert hooks["mdeployment.kb.io"]["failurePolicy"] == "Ignore"

    monitor = next(m.body for m in bundle.manifests if m.name == "rayfleet-kueue")["spec"]
    wanted = monitor["selector"]["matchLabels"].items()
    (service,) = (one for one in of("Service") if wanted <= one["metadata"]["labels"].items())
    assert [port["name"] for port in service["spec"]["ports"]] == [monitor["endpoints"][0]["port"]]
