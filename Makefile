PYTHON ?= python3
BIN := .venv/bin
# Many tests mostly wait, so three run at once. Each has its own servers, unless you name yours.
PYTEST := $(BIN)/python -m pytest $(if $(DATABASE_URL)$(REDIS_URL),,--numprocesses=3 --dist=worksteal)

.PHONY: help install install-full demo test test-full check bench chaos

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1	/p' Makefile | expand -t 14

install: .venv/.installed-dev ## Set up .venv

install-full: install .venv/.installed-full ## Add what test-full and bench need

demo: install ## Run the whole system on loopback; ARGS=--exit stops after the summary
	@exec $(BIN)/python -m marketplace_stub.demo $(ARGS)

test: install ## Run the tests; ARGS goes to pytest
	$(PYTEST) $(ARGS)

test-full: install-full ## Also run the tests that need a browser, other servers or other Pythons
	$(PYTEST) -m "full or not full" $(ARGS)

check: install ## Run the linters and the type checker
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py notifications templates check

bench: install-full ## Run the benchmarks; ARGS=--help lists them
	$(BIN)/python -m benchmarks $(ARGS)

chaos: install ## Run real processes under load with seeded faults; ARGS=--help lists the options
	$(BIN)/python -m benchmarks.chaos $(or $(ARGS),direct)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one: make install PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the $* dependencies into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[$*]'
	@touch $@

# Two installs into one .venv must not overlap.
.NOTPARALLEL:
