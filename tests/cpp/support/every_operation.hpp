// Runs a test for every operation on every device, under names such as Scratch.ObeysASmallCap/lu_solve_gpu.
#pragma once

#include "support/fixture.hpp"
#include "support/problem.hpp"

namespace shoal::test {

struct Subject {
  const Operation* operation;
  bool gpu;
};
std::string name_of(const Subject& subject);
inline void PrintTo(const Subject& subject, std::ostream* out) { *out << name_of(subject); }

std::vector<Subject> on_cpu();
// Empty without a GPU.
std::vector<Subject> on_gpu();
std::vector<Subject> on_every_device();

inline const char* vendors_methods(bool gpu) { return gpu ? "cusolver" : "lapack blas"; }

struct Case {
  shoal_dtype dtype;
  Shape shape;
  int count;
  const char* methods = "";  // as for shoal_testing_force
};

class EveryOperation : public testing::TestWithParam<Subject> {
 protected:
  Context new_context() const { return gpu ? Context::gpu() : Context::cpu(); }
  Problem problem_for(const Case& c) { return {context, operation, c.dtype, c.shape, c.count}; }

  // Calls test(case, problem) for types and shapes that between them take each kind of method of the device.
  void for_each_case(const std::function<void(const Case&, Problem&)>& test);
  // Identical, unless the latest call went to LAPACK or cuSOLVER, which promise no bits.
  testing::AssertionResult repeated(const Results& a, const Results& b, shoal_dtype dtype);

  const Operation& operation = *GetParam().operation;
  const bool gpu = GetParam().gpu, emulated = gpu && gpu_is_emulated();
  Context context = new_context();
};

// The context's allocator for as long as it lives. It counts, fills what it gives out, and can fail.
class WatchedAllocator {
 public:
  explicit WatchedAllocator(Context& context);
  WatchedAllocator(const WatchedAllocator&) = delete;
  WatchedAllocator& operator=(const WatchedAllocator&) = delete;
  ~WatchedAllocator();

  unsigned char filling = 0xff;
  int failing_request = -1;
  int requests = 0;
  std::size_t held = 0, peak = 0;

 private:
  void* allocate(std::size_t bytes);
  void release(void* memory, std::size_t bytes);

  Context& context_;
};

}  // namespace shoal::test
