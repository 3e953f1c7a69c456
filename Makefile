PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lab serve docs lint install

demo: install
	$(BIN)/workbench demo --out results

test: install
	$(BIN)/python -m pytest -n 2 -m 'not slow'

test-slow: install
	$(BIN)/python -m pytest -n 2 --dist=worksteal -m slow

lab: install
	$(BIN)/workbench lab

serve: install
	$(BIN)/workbench serve

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12"; exit 2; }
	@echo "Setting up $(VENV). llama-cpp-python compiles from source, which takes about 10 minutes and"
	@echo "needs a C++ compiler. It prints little meanwhile. With no compiler, use environment.yml."
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	CMAKE_ARGS="-DLLAVA_BUILD=OFF $$CMAKE_ARGS" $(BIN)/python -m pip install --editable '.[dev]'
	@touch $@
