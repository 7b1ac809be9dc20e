PYTHON ?= python3
BIN := .venv/bin

.PHONY: sweep test lint gate benchmark

# Only what is imported gets compiled, which is far sooner than compiling all of it at install.
unexport PYTHONDONTWRITEBYTECODE

sweep: .venv/installed-bench
	@$(BIN)/python -m runners.sweep $(ARGS)

# Each of the two workers has a core, so threads of their own would only wait for each other.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The default strategy against its committed scores, at a budget tight enough for a fault to show.
# After a change for the better: make gate ARGS=update_baseline=true
gate: .venv/installed
	$(BIN)/python -m runners.gate strategy=hybrid strategy.max_tokens=2000 answerer=none baseline=.ci/baseline.json $(ARGS)

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed-bench: pyproject.toml constraints.txt
	@echo 'Installing into .venv'
	$(call install,bench)

.venv/installed: pyproject.toml constraints.txt
	$(call install,dev)
	@touch .venv/installed-bench

# uv installs ten times sooner. It reads none of pip's settings, so they are passed on, and pip does the job if uv cannot.
pip_setting = $(or $($(1)),$(shell $(PYTHON) -m pip config get global.$(2) 2> /dev/null))
UV_ARGS = $(addprefix --find-links=,$(call pip_setting,PIP_FIND_LINKS,find-links)) \
	$(addprefix --index-url=,$(call pip_setting,PIP_INDEX_URL,index-url))
PIP = $(BIN)/python -m pip install --disable-pip-version-check

define install
@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "prunebench needs Python 3.11 or later; run make PYTHON=python3.11")'
@test -x $(BIN)/python || $(PYTHON) -m venv .venv
@{ $(PIP) -qq uv && $(BIN)/uv pip install --quiet --python $(BIN)/python $(UV_ARGS) -c constraints.txt -e '.[$(1)]'; } \
	|| $(PIP) --no-compile $(PIP_ARGS) -c constraints.txt -e '.[$(1)]'
@touch $@
endef
