# make demo         three tenants on this machine; `make demo-clean` removes them
# make test         linters and tests; `make test-full` adds the long scenarios
# make soak         the endurance runs
# make bench        s3fleet beside its baselines; BENCH_ARGS=--help lists the rows
#
# PYTEST_ARGS goes to pytest:  make test PYTEST_ARGS='tests/unit -x'
# PYTHON chooses the interpreter for a new .venv, and VENV another folder for it.

PYTEST_ARGS ?=
BENCH_ARGS ?=
APT_PACKAGES := chromium debootstrap e2fsprogs git iproute2 jq openssh-client openssl pebble prometheus \
	python3 python3-venv systemd-container xfsprogs \
	busybox-static containerd containernetworking-plugins etcd-server iptables openssh-server procps runc

VENV := .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
DEMO := -f .demo/fleet.yml

.PHONY: demo demo-clean test test-full soak bench lint tools packages
.NOTPARALLEL:

demo: $(VENV)/.has-product
	@mkdir -p .demo
	@test -e .demo/fleet.yml || cp inventories/local/fleet.yml .demo/
	@$(BIN)/s3fleet deploy $(DEMO) --yes --allow-downtime
	@printf '%s\n' '' \
		'The tenants run in the background, with their data under .demo/.' \
		'' \
		'  Get the command   . $(BIN)/activate' \
		'  Check on them     s3fleet status $(DEMO)' \
		'  Use one           eval "$$(s3fleet credentials tenant1 $(DEMO))"   # for boto3 or the AWS CLI' \
		'  Change them       edit .demo/fleet.yml, then: make demo' \
		'  Remove them       make demo-clean'

demo-clean: $(if $(wildcard .demo/fleet.yml),$(VENV)/.has-product)
	@for secrets in .demo/fleet.secrets/*.vault; do \
		test ! -e "$$secrets" || \
		$(BIN)/s3fleet destroy "$$(basename "$$secrets" .vault)" $(DEMO) --purge-data --yes || exit; \
	done
	rm -rf .demo

test: lint
	$(PYTEST) $(PYTEST_ARGS)

test-full: lint
	$(PYTEST) --full -m 'not soak' $(PYTEST_ARGS)

soak: tools
	$(BIN)/pytest --full -m soak --capture=no $(PYTEST_ARGS)

bench: tools
	@$(BIN)/python -m bench $(BENCH_ARGS)

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(abspath $(BIN)):$$PATH" ansible-lint --offline </dev/null 2>&1
	$(BIN)/lint-imports

# Where PYTHONDONTWRITEBYTECODE is set, each command that a test runs would compile the source again.
tools: packages $(VENV)/.has-tools
	@$(BIN)/python -m compileall -q orchestrator s3fleet

packages:
	@sh scripts/install-packages $(APT_PACKAGES)

$(VENV)/.has-product: pyproject.toml
	@sh scripts/set-up-venv $(VENV) .
	@touch $@

$(VENV)/.has-tools: pyproject.toml
	@sh scripts/set-up-venv $(VENV) '.[dev]'
	@touch $@ $(VENV)/.has-product
