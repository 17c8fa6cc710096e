PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# The tests start many processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-slow test-pysr lint openapi bench gpu

demo: .venv/installed
	$(BIN)/thalweg demo

serve: .venv/installed
	$(BIN)/thalweg serve

# Threads that spin while they wait would take the cores from the other test process.
test: .venv/installed-dev
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses 2 --dist loadfile

# These two need the programs that .ci/install-tools installs.
test-slow: .venv/installed-dev
	PATH="$$PATH:$(CURDIR)/.tools/compose/bin" $(BIN)/pytest -m "slow and not pysr and not gpu"

test-pysr bench: export THALWEG_PYSR_PYTHON ?= micromamba run -p "$(CURDIR)/.tools/pysr" python
test-pysr: .venv/installed-dev
	$(BIN)/pytest -m pysr

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python openapi/generate.py --check

openapi: .venv/installed
	$(BIN)/python openapi/generate.py

# make bench [PLANCK=folder] [ONLY="training faults"]
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

# The device tests on real CUDA, and then the training figures. It fails if no GPU works.
gpu: export THALWEG_DEVICE = cuda
gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu tests/inference/estimators/test_device.py
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.training --cnn --max-seconds 20

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing thalweg into .venv. The first time takes a few minutes."
	@$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	@touch .venv/installed $@

.venv/installed-bench: .venv/installed-dev
	$(INSTALL) ".[bench]"
	@touch $@
