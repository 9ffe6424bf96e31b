PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test lint bench

demo: $(VENV)/.demo
	$(BIN)/edge-agent demo $(ARGS)

# More workers than a small machine has cores, since many tests wait on real time.
# With PYTHONDONTWRITEBYTECODE set, each command that a test starts would compile the source again.
test: $(VENV)/.dev
	tools/install-test-programs
	$(BIN)/python -m compileall -q edge_agent
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python tools/bench.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[fleet]'
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.demo
