PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: install demo test test-quick lint bench bench-lineage lock

# pip compiles what it installs, but not an editable package, and start-up is slower without.
install: .venv/installed
	@$(BIN)/python -m compileall -q src

demo: install
	@$(BIN)/headwater demo --no-serve

test: .venv/installed-dev install
	$(BIN)/python -m scripts.servers install
	$(BIN)/pytest -n 2

test-quick: .venv/installed-dev install
	$(BIN)/pytest -n 2 -m "not servers"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev install
	$(BIN)/python -m scripts.servers install
	$(BIN)/python -m benchmarks.copy $(ARGS)

bench-lineage: .venv/installed-dev install
	$(BIN)/python -m benchmarks.lineage $(ARGS)

lock: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headwater needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch .venv/installed $@
