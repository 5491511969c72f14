# Each target does its own set-up. PYTHON picks the interpreter: 3.11 or later.
# `make up STACK=local-fleet` starts a Karmada fleet instead of one cluster.
# `make up STACK=local-elastic` has Karpenter buy simulated nodes for the jobs that Kueue admits.
# `make up STACK=local-real` runs a Ray job in containers. It looks for upstream's charts in CHARTS.
PYTHON ?= python3
STACK ?= local
CHARTS ?= $(wildcard ../src)
REAL = $(shell grep -ls 'context: *rayfleet-sandbox-real\b' stacks/Pulumi.$(STACK).yaml)
BIN := .venv/bin
# A lock lists every package, so pip resolves nothing.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps

.PHONY: setup up down test e2e long lint docs lock

setup: .venv/installed

up: setup
	$(BIN)/rayfleet sandbox up --stack stacks/Pulumi.$(STACK).yaml$(if $(and $(REAL),$(CHARTS)), --charts "$(CHARTS)")
	@# With `&&`, so that a failure cannot leave pulumi pointing at your own backend.
	@exports=$$($(BIN)/rayfleet sandbox env) && eval "$$exports" \
		&& pulumi stack select --create $(STACK) && pulumi up --yes --skip-preview
	@$(BIN)/rayfleet sandbox status --wait 30
	@$(if $(REAL),echo && $(BIN)/rayfleet sandbox jobs)

down: setup
	$(BIN)/rayfleet sandbox down

test: setup
	$(BIN)/pytest tests/unit tests/release -m 'not long'

e2e: .venv/installed-e2e
	$(BIN)/pytest tests --ignore=tests/unit --ignore=tests/release -m 'not long' --numprocesses 2 --dist loadfile --durations 10

long: .venv/installed-e2e
	$(BIN)/pytest tests -m long --durations 10

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python scripts/config_reference.py > docs/configuration.md
	$(BIN)/rayfleet check --list --format markdown > docs/rules.md

lock: setup
	$(INSTALL) uv
	$(BIN)/uv pip compile $(LOCK_FLAGS) --group dev --group e2e -o requirements-e2e.lock
	$(BIN)/uv pip compile $(LOCK_FLAGS) --group dev -c requirements-e2e.lock -o requirements.lock
LOCK_FLAGS := --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "rayfleet needs Python 3.11 or later: run make PYTHON=python3.11 ..."; exit 1; }
	@echo "Installing Python packages into .venv (about a minute)."
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(INSTALL) --requirement requirements.lock --editable .
	@touch $@

.venv/installed-e2e: requirements-e2e.lock .venv/installed
	$(INSTALL) --requirement requirements-e2e.lock
	@touch $@
