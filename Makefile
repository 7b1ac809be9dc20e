PYTHON ?= python3
BIN := .venv/bin

.PHONY: sweep test lint gate benchmark

sweep: .venv/installed
	@$(BIN)/python -m runners.sweep $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The default strategy against its committed scores, at a budget so tight that a fault shows.
# After a change for the better: make gate ARGS=update_baseline=true
gate: .venv/installed
	$(BIN)/python -m runners.gate strategy=hybrid strategy.max_tokens=1000 answerer=none baseline=.ci/baseline.json $(ARGS)

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "prunebench needs Python 3.11 or later; run make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check $(PIP_ARGS) -c constraints.txt -e '.[dev]'
	@touch $@
