PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# Modules are compiled when first imported, once: the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: simulate test
simulate: .venv/installed
	$(BIN)/emcomm simulate --population 50

# WRAP runs the tests inside another command, such as a network sandbox.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache
	OMP_NUM_THREADS=1 $(WRAP) $(BIN)/pytest --numprocesses 2 --dist loadfile

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]' --no-compile
	touch $@
