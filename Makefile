PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 2
# The older releases that come with supported releases of torch. `make test` covers the newest.
TRITONS := 3.6.0 3.7.1 3.8.0

.PHONY: setup demo lint test test-triton benchmark leaderboard leaderboard-study

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/cosgnn sweep demo --out runs/demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile

# Each Triton goes into a folder of its own, since only one can be installed beside torch.
test-triton: $(TRITONS:%=test-triton-%)

test-triton-%: .venv/triton-% setup
	PYTHONPATH=$< $(BIN)/pytest --quiet tests/ops/test_compilation.py

.PRECIOUS: .venv/triton-%
.venv/triton-%: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@ triton==$*

benchmark: setup
	$(BIN)/python -m benchmarks

leaderboard: setup
	$(BIN)/python -m benchmarks.leaderboard

leaderboard-study: setup
	$(BIN)/python -m benchmarks.leaderboard --rerun
