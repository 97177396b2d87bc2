# Each target sets up what it needs: .venv, uv, the locked dependencies and bubblewrap.
BIN := .venv/bin
UV := $(BIN)/uv
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal
INSTALLED := .venv/.installed
AGENTS := .venv/agents
# Locked with the rest, so that nothing is installed without a hash.
BUILD_TOOLS := uv hatchling editables

IF_RECENT := import sys; sys.version_info >= (3, 11) and print(sys.executable)
PYTHON ?= $(or $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(IF_RECENT)' 2>/dev/null | grep . && break; done), \
	$(error scarsd needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python))

.PHONY: demo test test-agents test-browser test-cases test-faults test-fleet test-forge test-live test-reopening test-slow \
	test-toolchains bench lint setup lock wheel bubblewrap

demo: setup
	@$(BIN)/scarsd demo

test: setup
	$(PYTEST) -m "not slow"

# Whole tickets under the daemon, with pools, stages and scars, and on a machine that misbehaves.
test-slow: setup
	$(PYTEST) -m slow

# Real runners and services. One that is not installed is skipped; .ci/run installs them all.
test-toolchains: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup tests/toolchains

# Claude Code and Codex themselves, against stand-ins, with a clean environment and no network but loopback. Needs npm.
test-agents: setup $(AGENTS)/.installed
	bwrap --dev-bind / / --unshare-net env -i PATH="$$PATH" CI="$$CI" PYTEST_ADDOPTS="$$PYTEST_ADDOPTS" \
		AGENT_PROGRAMS="$(CURDIR)/$(AGENTS)/node_modules/.bin" $(PYTEST) tests/programs

# The HTML report in a real browser. Skipped without chromium on PATH; .ci/run installs it.
test-browser: setup
	$(BIN)/pytest tests/browser

# Each of the battery's cases goes through the proof and its hidden check.
test-cases: setup
	$(PYTEST) tests/cases

# Against a real Gitea on loopback. Skipped without gitea on PATH; .ci/run installs it.
test-forge: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile tests/forge

# Feedback and rebases among people's commits, under the daemon, and with a kill at each ledger append.
test-reopening: setup
	$(PYTEST) tests/reopening

# A real Temporal server on loopback, and nodes. Skipped without temporal on PATH; .ci/run installs it.
# More processes than cores, since much of it is waiting for a node to be missed.
test-fleet: setup
	$(BIN)/pytest --numprocesses 4 --dist loadfile tests/fleet

# Kills scarsd around its ledger appends, and resumes. POINTS=all takes about twenty minutes on two cores.
POINTS ?= 4
test-faults: setup
	FAULT_POINTS=$(POINTS) $(PYTEST) tests/faults

# A real model, so not for CI. Needs llama.cpp on PATH, and downloads 270 MB from Hugging Face once.
test-live: setup
	$(BIN)/pytest --capture=tee-sys tests/live

bench: setup
	$(BIN)/python -m benchmarks.check
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.peer
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.fleet

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports

setup: bubblewrap $(INSTALLED)

# Locked versions stay unless asked: make lock LOCK_FLAGS="--upgrade-package litellm"
lock: | $(UV)
	printf '%s\n' $(BUILD_TOOLS) | $(UV) pip compile - pyproject.toml --extra fleet --group dev --quiet --universal \
		--generate-hashes --python-version 3.11 --custom-compile-command "make lock" -o requirements.lock $(LOCK_FLAGS)

wheel: $(INSTALLED)
	$(UV) build --quiet --wheel --clear --no-build-isolation --python $(BIN)/python

bubblewrap:
	@command -v bwrap >/dev/null || scripts/install-package bubblewrap "bubblewrap, the sandbox, is missing."

# Without bytecode, importing litellm takes about twice as long.
$(INSTALLED): requirements.lock pyproject.toml | $(UV)
	@echo "Installing the locked dependencies into .venv"
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes -r requirements.lock
	@$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	@touch $@

# Claude Code's own script puts its program in place.
$(AGENTS)/.installed: tests/programs/npm/package-lock.json | $(UV)
	@mkdir -p $(AGENTS) && cp tests/programs/npm/*.json $(AGENTS)
	cd $(AGENTS) && npm ci --silent --no-audit --ignore-scripts && node node_modules/@anthropic-ai/claude-code/install.cjs
	@touch $@

# Debian and Ubuntu ship Python without the part of venv that brings pip.
$(UV):
	@"$(PYTHON)" -c 'import ensurepip' 2>/dev/null || scripts/install-package \
		"$$("$(PYTHON)" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')" "Python's venv is missing."
	@echo "Creating .venv, with uv in it"
	@"$(PYTHON)" -m venv .venv
	@sed -n '/^uv==/,/[^\\]$$/p' requirements.lock > .venv/uv.txt
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes -r .venv/uv.txt
