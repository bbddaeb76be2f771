# make run, make test and make bench install what they need into .venv and build into build/.

PYTHON ?= python3
VENV ?= $(CURDIR)/.venv
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
# Arguments of the benchmark, such as BENCH="ops=eigh,svd types=s sizes=3,32"; `BENCH=help` lists them.
BENCH ?=
# Only these operations and those that they call, as in `make test OPS=cholesky FILTER='*gpu_team*'`.
OPS ?=
FILTER ?= *
# Only this set of the CPU's vector instructions, as in `make test ISA=avx2`.
ISA ?=
export PATH := $(VENV)/bin:$(PATH)
# CMake looks for Python there first.
export VIRTUAL_ENV := $(VENV)

HAS_CUDA := $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && command -v nvcc)
GPU ?= auto
# Without a card, the GPU kernels' own source runs on the CPU.
TEST_GPU ?= $(if $(HAS_CUDA),cuda,emulated)

.PHONY: run test bench bench-page tune lint clean build-release build-test build-bench

run: $(VENV)/demo.installed build-release
	PYTHONPATH=build/release/python python examples/python/real_data.py

ifeq ($(strip $(OPS)),)
test: $(VENV)/test.installed $(VENV)/demo.installed build-test
	ctest --test-dir build/test --parallel $(JOBS) --output-on-failure
	PYTHONPATH=$(CURDIR)/build/test/python python -m pytest -q --numprocesses $(JOBS) --dist loadfile
else
test: $(VENV)/build.installed
	$(call build,part,-DSHOAL_GPU=$(TEST_GPU))
	GTEST_FILTER='$(FILTER)' ctest --test-dir build/part --parallel $(JOBS) --output-on-failure
endif

bench: build-bench
	python bench/report.py build/release/bench build/bench $(BENCH)

bench-page: build-bench
	python bench/report.py build/release/bench build/bench page
	cp build/bench/benchmarks.md build/bench/benchmarks-*.png docs

tune: build-bench
	for program in build/release/bench/shoal_bench_?pu; do $$program tune=yes $(BENCH) || exit; done

lint: $(VENV)/lint.installed $(VENV)/test.installed $(VENV)/bench.installed
	git ls-files '*.h' '*.c' '*.hpp' '*.cpp' '*.cu' '*.hip' | xargs clang-format --dry-run --Werror
	ruff format --check --quiet .
	ruff check --quiet .
	mypy
	python .ci/layers.py
	$(call configure,lint)
	python .ci/tidy.py build/lint

clean:
	rm -rf build

# $(call configure,PRESET,MORE OPTIONS) and $(call build,PRESET,MORE OPTIONS), for the presets of CMakePresets.json.
space := $() $()
configure = cmake --preset $(1) -DSHOAL_OPS='$(subst $(space),;,$(strip $(OPS)))' \
  -DSHOAL_ISA=$(ISA) $(2) $(CMAKE_OPTIONS) --log-level=WARNING >/dev/null
build = $(call configure,$(1),$(2)) && cmake --build build/$(1) --parallel $(JOBS)

build-release: $(VENV)/build.installed
	$(call build,release,-DSHOAL_GPU=$(GPU))

build-test: $(VENV)/build.installed
	$(call build,test,-DSHOAL_GPU=$(TEST_GPU))

build-bench: $(VENV)/build.installed $(VENV)/bench.installed $(VENV)/bench-peers.installed
	$(call build,release,-DSHOAL_GPU=$(GPU) -DSHOAL_BENCH=ON) --target all shoal_bench_cpu

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# `build` is what building and importing take; any other name is one of the package's extras.
requirements = python -c "import tomllib; t = tomllib.load(open('pyproject.toml', 'rb')); p = t['project']; \
  print(*(['cmake', 'ninja'] + t['build-system']['requires'] + p['dependencies'] if '$(1)' == 'build' \
  else p['optional-dependencies']['$(1)']), sep='\n')"

# On a card, the demonstration's arrays are CuPy's.
$(VENV)/%.installed: pyproject.toml | $(VENV)/bin/python
	$(call requirements,$*) > $(VENV)/$*.txt
	python -m pip install --quiet --no-compile --requirement $(VENV)/$*.txt \
	  $(if $(and $(HAS_CUDA),$(filter demo,$*)),cupy-cuda$(shell nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')x)
	touch $@

include cmake/portability.mk cmake/release.mk
