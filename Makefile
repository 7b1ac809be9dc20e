PYTHON ?= python3
BIN := .venv/bin

.PHONY: sweep test lint gate benchmark

sweep: .venv/installed
	@$(BIN)/python -m runners.sweep $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The default strategy against its committed scores. After a change for the better: make gate ARGS=update_baseline=true
gate: .venv/installed
	$(BIN)/python -m runners.gate data=all answerer=none replay_requests=20 baseline=.ci/baseline.json $(ARGS)

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "prunebench needs Python 3.11 or later; run make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@
