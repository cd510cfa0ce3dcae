PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest $(PYTEST_OPTIONS)
LABEXTENSION := $(wildcard labextension/*.json labextension/src/* labextension/src/*/* labextension/style/*)

# Many images set this. Each process in a test's environment would then compile Elyra anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lab test test-all test-elyras test-hosts test-cluster test-cgroup-v2 lint dist clean

demo: .venv/ready
	$(BIN)/python examples/demo.py export

lab: .venv/ready
	$(BIN)/python examples/demo.py lab $(LAB_OPTIONS)

# The comparison with stock Elyra takes minutes, so test-elyras runs it.
test: .venv/ready
	$(PYTEST) --numprocesses=4 --dist=loadgroup --ignore=tests/browser/test_beside_stock.py

test-all: .venv/torch dist
	$(MAKE) --old-file=dist test test-elyras test-hosts test-cluster test-cgroup-v2
	tests/cluster/confine $(PYTEST) tests/cluster/test_large_output.py
	TEST_HOST_PYTHON=$(CURDIR)/build/envs/odh-5.0-newest-kfp/bin/python \
		$(PYTEST) tests/browser/test_beside_stock.py

test-elyras: dist
	$(PYTEST) tests/hosts/test_hosts.py

test-hosts: dist
	$(PYTEST) tests/hosts --ignore=tests/hosts/test_hosts.py

test-cluster: .venv/torch dist
	tests/cluster/get-parts
	$(BIN)/python -m tests.cluster.environments
	tests/cluster/confine $(PYTEST) tests/cluster --ignore=tests/cluster/test_large_output.py

test-cgroup-v2: .venv/ready
	tests/cgroup_v2/get-parts
	$(PYTEST) tests/cgroup_v2

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/deptry .
	cd labextension && npm run --silent lint

# The sdist from the checkout, then the wheel from the sdist.
dist: .venv/ready
	rm -rf dist
	$(BIN)/uv build --quiet --python $(BIN)/python
	@tar tzf dist/*.tar.gz | grep -q labextension/dist/ || \
		echo "warning: no labextension in dist/; it needs npm and Node 20 or later"

# uv, because pip needs minutes for Elyra's 250 packages.
.venv/ready: pyproject.toml $(LABEXTENSION)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --group dev \
		--editable . --reinstall-package elyra-shm
	touch $@

# pip, which unlike uv reads pip.conf, where a site may offer the small CPU build.
.venv/torch: | .venv/ready
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@

clean:
	rm -rf .venv build dist labextension/node_modules labextension/lib labextension/dist
