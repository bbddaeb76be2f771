# Builds for machines other than this one; docs/platforms.md says what each shows.
#
#   OPS="eigh svd"       only these operations, with those that they call
#   FILTER='*float32*'   only these tests, as a GoogleTest filter without a negative part

OPS ?=
FILTER ?= *
JOBS ?= $(shell nproc)

.PHONY: hip check-sanitizers check-portability check-clang check-aarch64 check-x86 check-cuda-architectures

space := $() $()
comma := ,
as_root := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call provide,TEST,DEBIAN PACKAGES) installs the packages unless the shell command TEST succeeds.
provide = ($(1)) >/dev/null 2>&1 || { $(as_root) apt-get update -qq && \
  $(as_root) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(2); }

# $(call build_in,FOLDER,CMAKE OPTIONS)
build_in = cmake -B build/$(1) -DSHOAL_OPS='$(subst $(space),;,$(strip $(OPS)))' $(2) && \
  cmake --build build/$(1) --parallel $(JOBS)

# $(call test_in,FOLDER,EMULATOR,TESTS TO LEAVE OUT)
test_in = for test in $(or $(strip $(foreach op,$(OPS),build/$(1)/tests/$(op)_test)),build/$(1)/tests/*_test); do \
  if [ -f $$test ]; then $(2) $$test --gtest_brief=1 --gtest_filter='$(FILTER)-$(3)' || exit; fi; done

hip:
	$(call provide,command -v hipcc || test -x /opt/rocm/bin/hipcc,hipcc libamdhip64-dev rocm-device-libs)
	$(call build_in,hip,-DSHOAL_GPU=hip)
	$(if $(filter eigh,$(or $(OPS),eigh)),cmake --build build/hip --target hip_example)

# Optimizing or inlining would take five times as long to compile.
sanitizers := -Og -Dalways_inline= -fsanitize=address,undefined -fno-sanitize-recover=all \
  --param asan-instrumentation-with-call-threshold=0
check-sanitizers:
	$(call build_in,sanitizers,-DSHOAL_GPU=none -DSHOAL_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='$(sanitizers)')
	GTEST_FILTER='$(FILTER)' ctest --test-dir build/sanitizers --parallel $(JOBS) --output-on-failure

check-portability: check-clang check-aarch64 check-x86 check-cuda-architectures hip

check-clang:
	$(call provide,echo '#include <omp.h>' | clang++ -fopenmp -E -x c++ -,clang libomp-dev)
	$(call build_in,clang,-DCMAKE_CXX_COMPILER=clang++ -DSHOAL_GPU=none -DSHOAL_TESTS=ON)
	$(call test_in,clang)

# The cross compiler comes with no LAPACK, so the tests that force it are left out.
check-aarch64:
	$(call provide,command -v aarch64-linux-gnu-g++ && command -v qemu-aarch64 && test -d /usr/src/googletest, \
	  g++-aarch64-linux-gnu qemu-user googletest)
	$(call build_in,aarch64,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DBUILD_GMOCK=OFF \
	  -DFETCHCONTENT_SOURCE_DIR_GOOGLETEST=/usr/src/googletest -DSHOAL_GPU=none -DSHOAL_TESTS=ON)
	$(call test_in,aarch64,qemu-aarch64 -L /usr/aarch64-linux-gnu,*provider*)

# qemu ends a program that meets an instruction which its processor lacks: AVX on the first, AVX-512 on the second.
check-x86:
	$(call provide,command -v qemu-x86_64,qemu-user)
	$(call build_in,x86,-DSHOAL_GPU=none -DSHOAL_TESTS=ON)
	$(call test_in,x86,qemu-x86_64 -cpu Nehalem)
	$(call test_in,x86,qemu-x86_64 -cpu Haswell$(comma)check=off)

check-cuda-architectures:
	$(call build_in,architectures,-DSHOAL_GPU=cuda -DCMAKE_CUDA_ARCHITECTURES='80-real;120-real')
