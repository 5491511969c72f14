"""The rules on chart values, on the releases that Flux, Argo CD and k3s make."""

import json

import pytest

from rayfleet.checks.manifests import subjects_of
from rayfleet.load.inputs import read_inputs
from tests.support.rules import findings_in

FLUX = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: gpus, namespace: system}
spec:
  chart: {spec: {chart: gpu-operator, version: v25.10.0}}
  values:
    mig:
      strategy: STRATEGY
"""
ARGO = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: gpus}
spec:
  sources:
    - chart: gpu-operator
      targetRevision: v25.10.0
      helm: {valuesObject: {mig: {strategy: STRATEGY}}}
"""
K3S = """\
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: gpus}
spec:
  chart: nvidia/gpu-operator
  valuesContent: |
    mig:
      strategy: STRATEGY
"""


def faults(tmp_path, text):
    (path := tmp_path / "release.yaml").write_text(text)
    subjects = subjects_of(read_inputs([str(path)]).manifests)
    return findings_in(subjects, "gpu/invalid-operator-settings")


@pytest.mark.parametrize("text", [FLUX, ARGO, K3S], ids=["flux", "argo", "k3s"])
def test_a_fault_in_the_values_is_found_at_its_line(tmp_path, text):
    (finding,) = faults(tmp_path, text.replace("STRATEGY", "Mixed"))

    assert (finding.severity, finding.location.line) == ("error", 8)
    assert faults(tmp_path, text.replace("STRATEGY", "mixed")) == []


def test_a_variable_of_flux_is_unknown(tmp_path):
    (finding,) = faults(tmp_path, FLUX.replace("STRATEGY", json.dumps("${strategy}")))

    assert finding.severity == "unchecked"


def test_a_release_with_values_from_elsewhere_is_not_judged(tmp_path):
    assert faults(tmp_path, FLUX.replace("STRATEGY", "Mixed") + "  valuesFrom: [{name: a}]\n") == []
