PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-live chaos bench recordings lint

demo: $(INSTALLED)
	$(BIN)/loopwright demo

# The tests start hundreds of processes, each of which would otherwise compile the source again.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q activities console loopwright worker workflows
	$(BIN)/pytest -q -n 4 --dist worksteal

test-live: $(INSTALLED)
	$(BIN)/pytest -q -m live -rs

chaos: $(INSTALLED)
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

recordings: $(INSTALLED)
	$(BIN)/python -m tests.upkeep.record

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
