PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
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

.PHONY: install demo web servers test test-web test-python test-long test-quick lint lint-python lint-web api-types docs pictures bench soak lock licences

# An editable package is not compiled when it is installed, and start-up is slower without.
install:
	@$(MAKE) --silent --jobs 2 $(VENV)/installed $(WEB_APP)
	@$(BIN)/python -m compileall -q src

demo: install
	@$(BIN)/headwater demo

web: $(WEB_APP)

servers: $(VENV)/installed-dev
	$(BIN)/python -m scripts.install

test: test-web test-python

# A third worker uses the time that the others spend waiting for servers.
test-python: servers web
	$(IN_MEMORY) $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-web: $(NODE_MODULES)
	$(NPM) test

test-long:
	$(MAKE) test ARGS=--long

test-quick: $(VENV)/installed-dev web test-web
	$(BIN)/pytest -n 2 -m "not servers"

# The slow linters give way to tests beside them, yet not so far that they end last.
lint: lint-python lint-web

lint-python: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 5 $(BIN)/mypy
	$(BIN)/lint-imports

lint-web: $(VENV)/installed-dev $(NODE_MODULES)
	@$(API_TYPES) | cmp -s - web/src/api/schema.d.ts || { echo "The API has changed: run make api-types"; exit 1; }
	nice -n 5 $(NPM) run lint

api-types: $(VENV)/installed-dev $(NODE_MODULES)
	$(API_TYPES) > web/src/api/schema.d.ts

docs: $(VENV)/installed-dev
	$(BIN)/python -m scripts.reference

pictures: servers web
	$(BIN)/python -m scripts.pictures

bench: bench-copy

# bench-large-csv runs benchmarks/large_csv.py.
bench-%: servers install
	$(BIN)/python -m benchmarks.$(subst -,_,$*) $(ARGS)

soak: servers install
	$(BIN)/python -m benchmarks.soak $(ARGS)

lock: $(VENV)/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

licences: $(VENV)/installed-dev web
	$(BIN)/python -m scripts.licences

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Headwater needs Python 3.11 or later: make PYTHON=python3.11")'
	@echo "Installing Headwater into $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(PIP) uv

$(VENV)/installed: pyproject.toml requirements.lock | $(BIN)/uv
	@$(call INSTALL,.,--compile-bytecode)
	@touch $@

$(VENV)/installed-dev: pyproject.toml requirements.lock | $(BIN)/uv
	@$(call INSTALL,'.[dev]')
	@touch $@

$(NODE_MODULES): web/package-lock.json
	@command -v npm >/dev/null && node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 100 + +minor < 2019))' \
		|| { echo "Building the web app needs Node 20.19 or later, with npm"; exit 1; }
	@echo "Installing the web app's packages"
	@npm --prefix web ci --ignore-scripts --loglevel error
	@touch $@

$(WEB_APP): $(NODE_MODULES) $(WEB_SOURCES)
	$(NPM) run build -- --logLevel warn
