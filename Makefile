PYTHON ?= python3
BIN := .venv/bin
SERVERS := $(CURDIR)/.venv/servers
TYPED := build/typed/newsprism
PYTEST := tests/offline.sh $(BIN)/python -m pytest
# These start no Ray, so they run on the CPU time that the other tests leave.
LIGHT := $(addprefix tests/,cli models readers report review tables text)
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo test cluster lint install servers backbone

demo: install
	$(BIN)/newsprism demo

test: install servers backbone
ifdef ARGS
	$(PYTEST) $(ARGS)
else
	nice -n 19 $(PYTEST) -p no:cacheprovider $(LIGHT) > .venv/light.log 2>&1 & \
	  $(PYTEST) $(addprefix --ignore=,$(LIGHT)); rest=$$?; \
	  wait $$!; light=$$?; cat .venv/light.log; exit $$((rest | light))
endif

# Three Ray nodes on this machine; it takes root on Linux.
cluster: install servers
	tests/offline.sh $(BIN)/python -m benchmarks.cluster $(ARGS)

# mypy does not follow setuptools' package-dir, so it reads links laid out as the wheel is.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TYPED) && mkdir -p $(TYPED)
	ln -s $(CURDIR)/newsprism/* $(addprefix $(CURDIR)/,models runtime ray_jobs serve_deploy) $(TYPED)
	cd $(TYPED)/.. && $(CURDIR)/$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml -p newsprism

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Without a conda client, the tests that need these programs look on PATH, and else skip.
servers: install
	@test -x $(SERVERS)/bin/kustomize -o -z "$(CONDA)" \
	  || $(CONDA) create --quiet --yes --prefix $(SERVERS) --override-channels --channel conda-forge \
	       minio-server valkey-server minio-client kustomize docker-compose \
	  || echo "could not install the tests' servers and tools" >&2

# The tests run with no network. Without this download, those of the bundled `fluent` skip.
backbone: install
	@$(BIN)/python -c 'from newsprism import Analyzer; Analyzer().load("comment")' \
	  || echo "could not fetch the backbone of fluent" >&2
