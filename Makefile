# With ROS 2 sourced, these targets use it. Without, they build .venv from the ROS wheels.
PYTHON ?= python3
export SOURCE BOX SCENE VIDEO

ifdef ROS_DISTRO
RUN := python3
else
RUN := .venv/bin/python
READY := .venv/ready
endif

.PHONY: demo test test-node test-rest setup lint

demo: $(READY)
	@$(RUN) -m kcf_ros.entry demo $(if $(SOURCE),--source "$$SOURCE") $(if $(BOX),--box="$$BOX") \
		$(if $(SCENE),--scene="$$SCENE") $(if $(VIDEO),--video="$$VIDEO")

# Side by side, since the node's tests mostly wait for messages.
test: $(READY)
	@$(MAKE) --no-print-directory -k -j2 test-node test-rest

test-node: $(READY)
	$(RUN) -m pytest -q test/ros

test-rest: $(READY)
	$(RUN) -m pytest -q --ignore test/ros

setup: $(READY)
	@echo "$(if $(READY),Ready. For a shell with ROS: . .venv/bin/activate,Using ROS 2 $(ROS_DISTRO).)"

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy

.venv/ready: setup.py $(wildcard tools/make_environment.py tools/requirements/*.txt tools/interfaces/*/msg/*)
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is missing: install Python 3.10 to 3.12."; exit 1; }
	@$(PYTHON) tools/make_environment.py jazzy .venv
	@touch $@

# .venv-lint, .venv-humble, .venv-kilted and .venv-newest
.venv-%/ready: tools/requirements/%.txt tools/make_environment.py
	@$(PYTHON) tools/make_environment.py $* .venv-$*
	@touch $@
