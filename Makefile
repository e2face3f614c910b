PYTHON ?= python3
VENV ?= .venv
DATA ?= editclevr
BIN := $(VENV)/bin
FLOORS := $(VENV)-floors
NEWEST ?= $(VENV)-newest
NEWEST_PYTHON ?= python3.13
SITE := -c "import sysconfig; print(sysconfig.get_path('purelib'))"

BLENDER_LIBRARIES := libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1

# The encoder sets the demo's size. With ENGINE=cycles, the renderer does.
ifeq ($(ENGINE),cycles)
DEMO_NEEDS := $(VENV)/.with-blender blender-libraries
DEMO_OPTIONS := --engine cycles --scale 0.01
else
DEMO_OPTIONS := --scale 0.04
endif

.PHONY: demo quick test test-floors test-newest lint docs baselines blender-libraries newest-libraries

demo: $(VENV)/.with-baselines $(DEMO_NEEDS)
	$(BIN)/editclevr build $(DATA) $(DEMO_OPTIONS)
	$(BIN)/editclevr register
	$(BIN)/editclevr run facebook/dinov2-small --layer 5 --data $(DATA) --precision auto \
		--limit train=400 --limit val=20 --limit test_id=80 --limit cogent_ood_core=20 \
		--limit test_noop=16 --limit test_hard=32 --limit test_cogent=32 -o runs/demo.json
	$(BIN)/editclevr score runs/demo.submission --data $(DATA) --probe additive \
		-o runs/demo-additive.json
	$(BIN)/editclevr report runs/demo.json runs/demo-additive.json -o runs/report
	@echo The metrics are defined in docs/glossary.md. The report is runs/report/report.html

quick: $(VENV)/.with-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test: $(VENV)/.with-dev blender-libraries
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-floors: $(FLOORS)/.installed blender-libraries
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 NUMBA_CACHE_DIR=$(abspath $(FLOORS))/numba \
		$(FLOORS)/bin/python -m pytest -m floors

# TESTS=tests/stats narrows it.
test-newest: newest-libraries
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/.ci NUMBA_CACHE_DIR=$(abspath $(NEWEST))/numba \
		$(NEWEST)/bin/pytest -p own_deprecations --numprocesses 2 --dist loadfile -m "not slow" $(TESTS)

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site
	@echo The manual is at site/docs/index.html

# The slot models come first: on a CPU they stop at once, where SAM 2 would go on for weeks.
baselines: $(VENV)/.with-baselines
	for family in slot_models controls frozen_backbones sam2_masks; do \
		$(BIN)/python baselines/$$family.py $(DATA) || exit; \
	done
	$(BIN)/editclevr report runs/results/*.json -o runs/report

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

# The oldest versions allowed, in front of the usual environment, which lends torch and the tools.
$(FLOORS)/.installed: $(VENV)/.with-dev
	$(BIN)/python -m venv --clear $(FLOORS)
	$(FLOORS)/bin/python .ci/floors.py > $(FLOORS)/floors.txt
	printf '%s\n' "$(CURDIR)" "$$($(BIN)/python $(SITE))" > "$$($(FLOORS)/bin/python $(SITE))/usual.pth"
	$(FLOORS)/bin/python -m pip install --quiet --requirement $(FLOORS)/floors.txt
	touch $@

$(NEWEST)/bin/uv:
	$(NEWEST_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet uv

# What is newest changes from day to day, so every run upgrades. uv does that in seconds.
newest-libraries: $(NEWEST)/bin/uv
	$(NEWEST)/bin/uv pip install --quiet --python $(NEWEST)/bin/python --upgrade --editable ".[dev]"

# Only root can install them. Anyone else is told the command when bpy fails to load.
blender-libraries:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null \
		&& ! dpkg -s $(BLENDER_LIBRARIES) >/dev/null 2>&1; then \
		apt-get update -qq && apt-get install -qq -y $(BLENDER_LIBRARIES); \
	fi
