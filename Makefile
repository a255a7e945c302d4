PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: run test

# CONFIG=FILE runs with a config file.
run: .venv/installed
	@exec $(BIN)/nymgate up $(if $(CONFIG),--config "$(CONFIG)")

test: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[ocr]'
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[ocr,test]'
	@touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
