PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
PIP := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
SOURCES := meson.build meson.options pyproject.toml $(shell find src likecore -type f -not -name '*.pyc')

.PHONY: example test fuzz sanitize accuracy bench lint docs install

example: install
	$(VENV)/bin/python examples/main_job.py

test: install $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

SETS ?= 1000000
SEED ?= 0
fuzz: install $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest -q -s tests/families/fuzz --fuzz-sets=$(SETS) --fuzz-seed=$(SEED) --fuzz-workers=0

# The tests, on a separate build with bounds checks, AddressSanitizer and UBSan. It needs GCC.
# The vector kernels take three times as long to compile at -O1, or with checks of each temporary's scope.
CHECKED := b_sanitize=address,undefined b_lundef=false boundscheck=true optimization=1
sanitize: install $(VENV)/.test
	CFLAGS=-g1 CXXFLAGS="-g1 -Og -fno-sanitize-address-use-after-scope" \
		$(PIP) --no-build-isolation --no-deps --upgrade --target build/sanitized/site . \
		--config-settings=build-dir=build/sanitized/objects $(CHECKED:%=--config-settings=setup-args=-D%)
	PYTHONPATH=$(CURDIR)/build/sanitized/site ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
		LD_PRELOAD="$$(cc -print-file-name=libasan.so) $$(c++ -print-file-name=libstdc++.so)" \
		$(VENV)/bin/python -m pytest -q --capture=sys $(TESTS)

bench: install $(VENV)/.bench
	$(VENV)/bin/python -m pytest -q bench --benchmark-warmup=on --benchmark-warmup-iterations=1 --benchmark-quiet --benchmark-columns=min,median

accuracy: install $(VENV)/.test
	$(VENV)/bin/python -m tests.families.accuracy.make_tables

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint src
	$(VENV)/bin/mypy

docs: install $(VENV)/.docs
	rm -rf build/docs
	$(VENV)/bin/python -m sphinx --quiet --fail-on-warning --doctree-dir build/doctrees --fresh-env docs build/docs
	@echo "Open build/docs/index.html"

install: $(VENV)/.installed

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# Installs one list of pyproject.toml, so that each requirement is written once.
requirements = $(VENV)/bin/python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb')); \
	print(*$(1), sep='\n')" > $@.txt && $(PIP) -r $@.txt && touch $@

$(VENV)/.build: pyproject.toml | $(VENV)/bin/python
	@echo "Installing the build tools"
	@$(call requirements,p['build-system']['requires'] + ['ninja'])

$(VENV)/.test $(VENV)/.bench $(VENV)/.lint $(VENV)/.docs: $(VENV)/.%: pyproject.toml | $(VENV)/.build
	@echo "Installing what $* needs"
	@$(call requirements,p['project']['optional-dependencies']['$*'])

# The build folder is kept, so that a rebuild compiles only what changed.
$(VENV)/.installed: $(VENV)/.build $(SOURCES)
	@echo "Compiling likecore (a few minutes the first time)"
	@$(PIP) --no-build-isolation --config-settings=build-dir=build/release .
	@touch $@
