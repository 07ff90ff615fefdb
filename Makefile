PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lab

demo: .venv/.core
	$(BIN)/tokenseam show "Tokens are not words: בני אדם 💩" -t gpt2
	mkdir -p build
	$(BIN)/tokenseam show "Tokens are not words: בני אדם 💩" -t gpt2 -o build/demo.html

test: lint
	$(BIN)/pytest tests src notebooks --doctest-modules --nbval --nbval-current-env

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: .venv/.dev
	$(BIN)/jupyter lab notebooks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
