PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
WORKERS ?= 2
# The older releases that come with supported releases of torch. `make test` covers the newest.
TRITONS := 3.6.0 3.7.1 3.8.0
# The oldest Ray that pyproject.toml allows, and the newest that is known.
RAYS := 2.56.0 2.61.0
# Runs a command with only loopback to reach, and ends all that it has started.
ISOLATED := unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	sh -c 'ip link set lo up && "$$@"' _

.PHONY: setup demo docs lint test test-install test-triton test-ray test-autoscaler test-slurm \
	benchmark leaderboard leaderboard-study

setup: .venv/installed

# uv unpacks torch's gigabytes several times as fast as pip does. Unlike pip it compiles no bytecode
# unless told to, and without that an import of torch takes several times as long.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
	--constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/cosgnn sweep demo --out runs/demo

# Any warning fails the build, and a broken link is one.
docs: setup
	$(BIN)/python docs/site/generate.py
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site . build/docs
	@echo Open build/docs/index.html

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Hundreds of tests start a new Python, which would compile the source anew if it may not cache it.
test: lint
	$(BIN)/python -m compileall -q cosgnn bench reports search_spaces
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile

# The tutorial at full size, in new environments that get the last commit as a wheel and by git.
test-install: setup
	$(BIN)/pytest --quiet tests/docs/check_install.py

# Each Triton goes into a folder of its own, since only one can be installed beside torch.
test-triton: $(TRITONS:%=test-triton-%)

test-triton-%: .venv/triton-% setup
	PYTHONPATH=$< $(BIN)/pytest --quiet tests/ops/test_compilation.py

.PRECIOUS: .venv/triton-%
.venv/triton-%: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@ triton==$*

# A join, a private start, `ray job submit`, `uv run` and Ray Client, on each Ray.
test-ray: $(RAYS:%=test-ray-%)

test-ray-%: .venv/ray-% .venv/ray-tools setup
	PYTHONPATH=$(CURDIR):$(abspath $<):$(abspath .venv/ray-tools) RAY_AUTH_MODE=token \
	PATH="$(abspath .venv/ray-tools/bin):$$PATH" $(ISOLATED) $(BIN)/pytest --quiet \
	$(addprefix tests/bench/,test_cluster.py test_joining.py test_network.py test_private_ray.py \
	check_ray_tools.py)

.PRECIOUS: .venv/ray-%
.venv/ray-%: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --target $@ ray==$*

# What ray[default] adds, and uv.
.venv/ray-tools: | .venv/installed
	$(BIN)/pip install --quiet --target $@ aiohttp_cors colorful grpcio opencensus \
	opentelemetry-exporter-prometheus opentelemetry-proto opentelemetry-sdk prometheus_client \
	smart_open uv virtualenv

test-autoscaler: setup
	$(BIN)/pytest --quiet tests/bench/check_autoscaler.py

# Needs root, and Debian's slurm-wlm and munge.
test-slurm: setup
	tests/slurm/two_nodes.sh $(BIN)/pytest --quiet tests/slurm/check_job.py

benchmark: setup
	$(BIN)/python -m experiments

leaderboard: setup
	$(BIN)/python -m experiments.leaderboard

leaderboard-study: setup
	$(BIN)/python -m experiments.leaderboard --rerun
