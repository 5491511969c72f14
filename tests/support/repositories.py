"""Small repositories for `rayfleet check`."""

import json
from pathlib import Path

import yaml

from rayfleet.cli.main import main
from tests.support.manifests import web_deployment

_WEB = yaml.safe_dump(web_deployment())
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "chart/values.yaml": "cpu: 1 core\n",
    "chart/templates/web.yaml": "{{- if .Values.cpu }}\n"
    + _WEB.replace("100m", "{{ .Values.cpu }}")
    + "{{- end }}\n",
}
# The base lacks an image. The overlay gives it one, a misspelt field, and too low a limit.
OVERLAY = {
    "base/kustomization.yaml": "resources: [web.yaml]\n",
    "base/web.yaml": _WEB.replace("- image: nginx:1.27\n        name", "- name"),
    "prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\n"
    "patches: [{path: image.yaml}]\n",
    "prod/image.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - name: web
          image: nginx:1.27
          comand: [serve]
          resources: {limits: {memory: 1Mi}}
""",
}


def write_files(texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def found_in(capsys, *arguments):
    capsys.readouterr()
    status = main(["check", "--format=json", *map(str, arguments)])
    printed = capsys.readouterr()
    assert status != 2, printed.err
    return json.loads(printed.out)["findings"]
