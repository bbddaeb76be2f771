# make run, make test and make bench install what they need into .venv and build into build/.

PYTHON ?= python3
VENV ?= $(CURDIR)/.venv
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
# Arguments of the benchmark, such as BENCH="ops=eigh,svd types=s sizes=3,32"; `BENCH=help` lists them.
BENCH ?=
export PATH := $(VENV)/bin:$(PATH)
export CMAKE_GENERATOR := Ninja

HAS_CUDA := $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && command -v nvcc)
GPU ?= auto
# Without a card, the GPU kernels' own source runs on the CPU.
TEST_GPU ?= $(if $(HAS_CUDA),cuda,emulated)

.PHONY: run test bench lint clean build-release build-test

run: $(VENV)/demo.installed build-release
	PYTHONPATH=build/release/python python examples/python/real_data.py

test: $(VENV)/test.installed $(VENV)/demo.installed build-test
	ctest --test-dir build/test --parallel $(JOBS) --output-on-failure
	PYTHONPATH=$(CURDIR)/build/test/python python -m pytest -q --numprocesses $(JOBS) --dist loadfile

bench: $(VENV)/bench.installed build-release
	cmake -B build/release -DSHOAL_BENCH=ON
	cmake --build build/release --parallel $(JOBS) --target all shoal_bench_cpu
	python bench/report.py build/release/bench build/bench $(BENCH)

lint: $(VENV)/lint.installed $(VENV)/test.installed $(VENV)/bench.installed
	git ls-files '*.h' '*.c' '*.hpp' '*.cpp' '*.cu' '*.hip' | xargs clang-format --dry-run --Werror
	ruff format --check --quiet .
	ruff check --quiet .
	mypy
	python .ci/layers.py
	$(call configure,lint,emulated,-DSHOAL_TESTS=ON -DSHOAL_BENCH=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
	python .ci/tidy.py build/lint

clean:
	rm -rf build

# $(call configure,FOLDER,BACK END,OPTIONS)
configure = cmake -B build/$(1) -DSHOAL_GPU=$(2) -DSHOAL_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/bin/python $(3) \
  $(CMAKE_OPTIONS) --log-level=WARNING

build-release: $(VENV)/build.installed
	$(call configure,release,$(GPU))
	cmake --build build/release --parallel $(JOBS)

build-test: $(VENV)/build.installed
	$(call configure,test,$(TEST_GPU),-DSHOAL_TESTS=ON)
	cmake --build build/test --parallel $(JOBS)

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

include cmake/portability.mk
