# Builds for machines other than this one; docs/platforms.md says what each shows.
# They take OPS too, and FILTER as a GoogleTest filter without a negative part.

.PHONY: hip check-amd check-sanitizers check-portability check-clang check-aarch64 check-x86 check-cuda-architectures

comma := ,
as_root := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call provide,TEST,DEBIAN PACKAGES) installs the packages unless the shell command TEST succeeds.
provide = ($(1)) >/dev/null 2>&1 || { $(as_root) apt-get update -qq && \
  $(as_root) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(2); }

# $(call test_in,FOLDER,EMULATOR,TESTS TO LEAVE OUT)
test_in = for test in $(or $(strip $(foreach op,$(OPS),build/$(1)/tests/$(op)_test)),build/$(1)/tests/*_test); do \
  if [ -f $$test ]; then $(2) $$test --gtest_brief=1 --gtest_filter='$(FILTER)-$(3)' || exit; fi; done

hip:
	$(call provide,command -v hipcc || test -x /opt/rocm/bin/hipcc,hipcc libamdhip64-dev rocm-device-libs)
	$(call build,hip)
	$(if $(filter eigh,$(or $(OPS),eigh)),cmake --build build/hip --target hip_example)

# conda-forge's ROCm 6 gives the compiler and the device libraries, and Debian HIP's headers.
ROCM ?= build/rocm
$(ROCM)/bin/clang:
	micromamba create --yes --quiet --prefix $(abspath $(ROCM)) --override-channels --channel conda-forge \
	  clang=19 rocm-device-libs=6.4

check-amd: $(ROCM)/bin/clang
	$(call provide,test -f /usr/include/hip/hip_runtime.h,libamdhip64-dev)
	$(PYTHON) .ci/amd_report.py --jobs $(JOBS) $(ROCM) \
	  $(wildcard $(if $(strip $(OPS)),$(OPS:%=src/ops/%/*.cu),src/ops/*/*.cu src/dropin/*.cu))

check-sanitizers:
	$(call build,sanitizers)
	GTEST_FILTER='$(FILTER)' ctest --test-dir build/sanitizers --parallel $(JOBS) --output-on-failure

check-portability: check-clang check-aarch64 check-x86 check-cuda-architectures hip
hip check-sanitizers check-clang check-aarch64 check-x86 check-cuda-architectures: $(VENV)/build.installed

check-clang:
	$(call provide,echo '#include <omp.h>' | clang++ -fopenmp -E -x c++ -,clang libomp-dev)
	$(call build,clang)
	$(call test_in,clang)

# The cross compiler comes with no LAPACK, so the tests that force it are left out.
check-aarch64:
	$(call provide,command -v aarch64-linux-gnu-g++ && command -v qemu-aarch64 && test -d /usr/src/googletest, \
	  g++-aarch64-linux-gnu qemu-user googletest)
	$(call build,aarch64)
	$(call test_in,aarch64,qemu-aarch64 -L /usr/aarch64-linux-gnu,*_lapack_*:*_blas_*:*_lapack:*_blas)

# qemu ends a program that meets an instruction which its processor lacks: AVX on the first, AVX-512 on the second.
check-x86:
	$(call provide,command -v qemu-x86_64,qemu-user)
	$(call build,cpu-tests)
	$(call test_in,cpu-tests,qemu-x86_64 -cpu Nehalem)
	$(call test_in,cpu-tests,qemu-x86_64 -cpu Haswell$(comma)check=off)

check-cuda-architectures:
	$(call build,cuda-architectures)
