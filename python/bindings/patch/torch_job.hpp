// One call of an ATen operator that Shoal has agreed to serve.
#pragma once

#include <initializer_list>
#include <list>

#include "arrays.hpp"
#include "patch/libtorch.hpp"

namespace shoal::python::patch {

using Arguments = std::span<libtorch::Value>;
using Lengths = std::span<const std::int64_t>;

// Thrown to leave the call to PyTorch after all. No input has been written.
struct Objection {
  const char* reason;
};

// Unless the condition holds, the arguments are wrong or unusual, and PyTorch knows what to say or do.
void expect(bool condition);

enum class Layout { row_major, column_major };

class Job {
 public:
  // `outs` is empty for an overload that makes its results.
  Job(Arguments inputs, Arguments outs, int device) : inputs_(inputs), outs_(outs), device_(device) {}

  libtorch::Tensor tensor(std::size_t k) const;
  bool flag(std::size_t k) const { return inputs_[k].flag(); }
  bool is_none(std::size_t k) const { return inputs_[k].is_none(); }
  std::string_view text(std::size_t k) const { return inputs_[k].text(); }
  bool on_gpu() const { return device_ >= 0; }

  // An input whose last `core` axes are a matrix or a vector. Its others broadcast into the batch of the results.
  Array read(libtorch::Tensor x, std::size_t core = 2);
  // Whether x has a matrix for each of that batch.
  bool spans_batch(const Array& x) const;
  libtorch::Tensor keep(libtorch::OwnedTensor x) { return kept_.emplace_back(std::move(x)); }

  // The next result, whose matrices have the shape `core`. The layout is for one that is made here.
  libtorch::Tensor result(std::initializer_list<std::int64_t> core, shoal_dtype dtype,
                          Layout layout = Layout::column_major);
  // The same, made here with `leading` elements from one column to the next.
  libtorch::Tensor padded_result(std::initializer_list<std::int64_t> core, shoal_dtype dtype, std::int64_t leading);
  Array write(libtorch::Tensor x, std::size_t core) const;
  Array write(std::initializer_list<std::int64_t> core, shoal_dtype dtype, Layout layout = Layout::column_major) {
    return write(result(core, dtype, layout), core.size());
  }
  // From now on, an `out` of length 0 is given the result's shape and layout. det and others pass such.
  void fill_empty_outs() { fills_ = true; }
  // The next result, which ATen leaves empty when it is not asked for.
  Array skip(shoal_dtype dtype);
  // A contiguous tensor that is no result.
  libtorch::Tensor temporary(std::initializer_list<std::int64_t> core, shoal_dtype dtype) {
    return keep(empty(core, dtype, Layout::row_major));
  }

  // Info is the next result, the job's own, or absent.
  enum class Info { result, own, none };
  void compute(std::string_view entry, std::initializer_list<Array> operands, Info info,
               std::initializer_list<Setting> settings = {});
  libtorch::Tensor info() const { return info_; }
  // Waits for a GPU.
  void object_to_failures() const;

  std::list<libtorch::OwnedTensor>& made() { return made_; }

 private:
  libtorch::OwnedTensor empty(std::initializer_list<std::int64_t> core, shoal_dtype dtype, Layout layout,
                              std::int64_t leading = 1) const;
  static void* take(std::size_t bytes, void* stream, void* user);
  static void give_back(void* memory, std::size_t bytes, void* stream, void* user);

  Arguments inputs_, outs_;
  int device_;
  bool fills_ = false;
  std::size_t next_ = 0;
  std::vector<std::int64_t> batch_;
  std::vector<const void*> sources_;
  libtorch::Tensor info_{nullptr};
  std::list<libtorch::OwnedTensor> kept_, made_;
};

}  // namespace shoal::python::patch
