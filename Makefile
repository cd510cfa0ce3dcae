PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo lab test lint clean

demo: .venv/ready
	$(BIN)/python examples/demo.py export

lab: .venv/ready
	$(BIN)/python examples/demo.py lab $(LAB_OPTIONS)

test: .venv/ready
	$(BIN)/python -m pytest $(PYTEST_OPTIONS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd labextension && npm run --silent lint

# uv, because pip needs minutes for Elyra's 250 packages.
.venv/ready: pyproject.toml $(wildcard labextension/*.json labextension/src/* labextension/style/*)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --group dev \
		--editable . --reinstall-package elyra-shm
	touch $@

clean:
	rm -rf .venv build dist labextension/node_modules labextension/lib labextension/dist
