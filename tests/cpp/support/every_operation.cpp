#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

std::vector<Subject> subjects(std::initializer_list<bool> devices) {
  std::vector<Subject> all;
  for (const bool gpu : devices)
    for (const Operation& operation : all_operations())
      if (!gpu || shoal_gpu_count() != 0) all.push_back({&operation, gpu});
  return all;
}

std::vector<Case> cases(bool gpu) {
  if (gpu && gpu_is_emulated())
    return {{SHOAL_FLOAT32, {3, 3}, 35},
            {SHOAL_COMPLEX128, {9, 7}, 5},
            {SHOAL_FLOAT64, {10, 12}, 3},
            {SHOAL_COMPLEX64, {6, 5}, 2, "block composite"},
            {SHOAL_FLOAT32, {5, 4}, 2, "cusolver"}};
  std::vector<Case> all = {{SHOAL_FLOAT32, {3, 3}, 37},
                           {SHOAL_FLOAT64, {4, 2}, 37},
                           {SHOAL_COMPLEX64, {3, 4}, 37},
                           {SHOAL_COMPLEX128, {9, 7}, 21},
                           {SHOAL_FLOAT64, {10, 12}, 21},
                           {SHOAL_FLOAT32, {24, 18}, 19},
                           {SHOAL_COMPLEX64, {8, 6}, 5, vendors_methods(gpu)}};
  if (gpu)
    all.insert(all.end(), {{SHOAL_COMPLEX64, {6, 5}, 5, "block composite"},
                           {SHOAL_COMPLEX64, {32, 32}, 9},
                           {SHOAL_FLOAT64, {70, 50}, 5},
                           {SHOAL_FLOAT64, {130, 140}, 3}});
  return all;
}

}  // namespace

std::string name_of(const Subject& subject) { return subject.operation->name + (subject.gpu ? "_gpu" : "_cpu"); }

std::vector<Subject> on_cpu() { return subjects({false}); }
std::vector<Subject> on_gpu() { return subjects({true}); }
std::vector<Subject> on_every_device() { return subjects({false, true}); }

void EveryOperation::for_each_case(const std::function<void(const Case&, Problem&)>& test) {
  for (const Case& c : cases(gpu)) {
    SCOPED_TRACE(testing::Message() << "dtype " << c.dtype << ", " << c.shape.m << " x " << c.shape.n << ", forcing "
                                    << c.methods);
    check(shoal_testing_force(context.get(), c.methods));
    Problem problem = problem_for(c);
    test(c, problem);
  }
}

testing::AssertionResult EveryOperation::repeated(const Results& a, const Results& b, shoal_dtype dtype) {
  return (ran_a_vendor(context) ? similar(a, b, dtype) : identical(a, b))
         << " by " << shoal_testing_path(context.get());
}

WatchedAllocator::WatchedAllocator(Context& context) : context_(context) {
  const shoal_allocator allocator = {
      [](std::size_t bytes, void*, void* self) { return static_cast<WatchedAllocator*>(self)->allocate(bytes); },
      [](void* memory, std::size_t bytes, void*, void* self) {
        static_cast<WatchedAllocator*>(self)->release(memory, bytes);
      },
      this};
  check(shoal_context_set_allocator(context.get(), &allocator));
}

WatchedAllocator::~WatchedAllocator() {
  EXPECT_EQ(held, 0U) << "scratch leaked";
  shoal_context_set_allocator(context_.get(), nullptr);
}

void* WatchedAllocator::allocate(std::size_t bytes) {
  void* memory = nullptr;
  if (requests++ == failing_request || shoal_testing_allocate(context_.get(), bytes, &memory) != SHOAL_OK)
    return nullptr;
  shoal_testing_copy(context_.get(), memory, Bytes(bytes, filling).data(), bytes);
  held += bytes, peak = std::max(peak, held);
  return memory;
}

void WatchedAllocator::release(void* memory, std::size_t bytes) {
  held -= bytes;
  shoal_testing_release(context_.get(), memory);
}

}  // namespace shoal::test
