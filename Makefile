PYTHON ?= python3
BIN := .venv/bin
SERVERS := $(CURDIR)/.venv/servers
TYPED := build/typed/newsprism
PYTEST := tests/offline.sh $(BIN)/python -m pytest
# These start no Ray, so they run on the CPU time that the other tests leave.
LIGHT := $(addprefix tests/,cli infra models readers report review tables text)
LIGHT += $(patsubst %,tests/scoring/test_%.py,crashes damage incremental output redoing upkeep)
LIGHT += $(patsubst %,tests/runtime/test_%.py,model_folders s3_faults storage)
LATE := tests/doctor # on a Ray of its own, once those have left a core free
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
# On Linux, PyPI's torch brings gigabytes of CUDA libraries. CUDA=yes takes it without a GPU too.
CUDA ?= $(shell nvidia-smi --list-gpus 2>/dev/null | grep -m 1 ^GPU)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
# Most of the modules are never imported, and compiling them all takes longer than the rest.
# So Python must keep those that it compiles, or each of Ray's workers would do it again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile
CPU_TORCH = $(INSTALL) --no-deps --retries 1 $(shell grep ^torch== constraints.txt)+cpu

.PHONY: demo test cluster lint install servers backbone

demo: .venv/minimal
	$(BIN)/newsprism demo

test: install servers backbone
ifdef ARGS
	$(PYTEST) $(ARGS)
else
	{ nice -n 19 $(PYTEST) -p no:cacheprovider $(LIGHT); light=$$?; \
	  $(PYTEST) -p no:cacheprovider $(LATE) && exit $$light; } > .venv/light.log 2>&1 & \
	  $(PYTEST) $(addprefix --ignore=,$(LIGHT) $(LATE)); rest=$$?; \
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

.venv/installed: EXTRAS := [dev]
.venv/minimal .venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
ifeq ($(shell uname)$(CUDA),Linux)
	@$(CPU_TORCH) 2>/dev/null || $(CPU_TORCH) --index-url $(TORCH_INDEX) 2>/dev/null \
	  || echo "could not get torch's CPU build from $(TORCH_INDEX); taking PyPI's, with CUDA" >&2
endif
	$(INSTALL) --constraint constraints.txt --editable '.$(EXTRAS)'
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
	  || { echo "Newsprism needs Python 3.11 to 3.14: add PYTHON=python3.X" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Without a conda client, the tests that need these programs look on PATH, and else skip.
servers: install
	@test -x $(SERVERS)/bin/kustomize -o -z "$(CONDA)" \
	  || $(CONDA) create --quiet --yes --prefix $(SERVERS) --override-channels --channel conda-forge \
	       minio-server valkey-server minio-client kustomize docker-compose \
	  || echo "could not install the tests' servers and tools" >&2

# The tests run with no network. Without these downloads, those of `fluent` and a real LLM skip.
backbone: install
	@$(BIN)/python -c 'from newsprism.runtime import model_folders as f; f.require_backbones(f.Settings())' \
	  && $(BIN)/hf download --quiet HuggingFaceTB/SmolLM2-360M-Instruct --exclude '*/*' >/dev/null \
	  || echo "could not fetch the default models' backbones" >&2
