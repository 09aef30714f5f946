PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.installed

.PHONY: demo test test-live bench check format

demo: $(READY)
	$(BIN)/python docs/demo.py

test: $(READY)
	$(BIN)/pytest -n auto --ignore tests/live $(if $(COVERAGE),--cov)

test-live: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup tests/live $(if $(CORE),-m core)

bench: $(READY)
	$(BIN)/python bench/versus.py $(or $(NOTES),$(error Give NOTES=FILE.jsonl)) $(OPTIONS)

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for system in linux darwin win32; do $(BIN)/mypy --platform $$system || exit; done
	$(BIN)/lint-imports --no-logo

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python docs/generate.py

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q src
	touch $@
