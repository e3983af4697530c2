PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
# uv takes a tenth of pip's time, but does not know of a mirror that is set for pip.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock $(2) --editable $(1) \
	|| $(PIP) --editable $(1)
NPM := npm --prefix web --silent
NODE_MODULES := web/node_modules/.package-lock.json
WEB_APP := src/headwater/server/static/index.html
# Folders count too, so that removing a file is a change.
WEB_SOURCES := $(shell find web -mindepth 1 -name node_modules -prune -o -print)
API_TYPES := $(BIN)/python -m headwater.server.openapi | $(NPM) run api-types
# The tests' files and servers are kept in memory, where there are 12 GB for them and programs may run.
IN_MEMORY = $(shell findmnt -nbo avail,options /dev/shm 2>/dev/null | awk '$$1 > 12e9 && !/noexec/ { print "TMPDIR=/dev/shm" }')

# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo web servers test test-long test-quick lint lint-python lint-web api-types bench lock

# An editable package is not compiled when it is installed, and start-up is slower without.
install: .venv/installed $(WEB_APP)
	@$(BIN)/python -m compileall -q src

demo: install
	@$(BIN)/headwater demo

web: $(WEB_APP)

servers: .venv/installed-dev
	$(BIN)/python -m scripts.install

# A third worker uses the time that the others spend waiting for servers.
test: servers web
	$(NPM) test
	$(IN_MEMORY) $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-long:
	$(MAKE) test ARGS=--long

test-quick: .venv/installed-dev web
	$(NPM) test
	$(BIN)/pytest -n 2 -m "not servers"

lint: lint-python lint-web

lint-python: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-web: .venv/installed-dev $(NODE_MODULES)
	@$(API_TYPES) | cmp -s - web/src/api/schema.d.ts || { echo "The API has changed: run make api-types"; exit 1; }
	$(NPM) run lint

api-types: .venv/installed-dev $(NODE_MODULES)
	$(API_TYPES) > web/src/api/schema.d.ts

.PHONY: docs
docs: .venv/installed-dev
	$(BIN)/python -m scripts.reference

bench: bench-copy

# bench-large-csv runs benchmarks/large_csv.py.
bench-%: servers install
	$(BIN)/python -m benchmarks.$(subst -,_,$*) $(ARGS)

lock: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headwater needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	@$(call INSTALL,.,--compile-bytecode)
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/uv
	@$(call INSTALL,'.[dev]')
	@touch $@

$(NODE_MODULES): web/package-lock.json
	@node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 100 + +minor < 2019))' \
		|| { echo "Building the web app needs Node 20.19 or later, with npm"; exit 1; }
	npm --prefix web ci --loglevel error
	@touch $@

$(WEB_APP): $(NODE_MODULES) $(WEB_SOURCES)
	$(NPM) run build -- --logLevel warn
