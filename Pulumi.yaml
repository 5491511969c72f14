name: rayfleet
description: A GPU platform for Ray
runtime:
  name: python
  options:
    toolchain: pip
    # Pulumi looks for this under `main` to start a dynamic provider: keep the link infra/.venv.
    virtualenv: .venv
options:
  # Autoscalers resize node groups. Without their live sizes, an update could send stale ones.
  refresh: always
main: infra/
stackConfigDir: stacks/
