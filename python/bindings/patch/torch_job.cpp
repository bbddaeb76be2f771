#include "patch/torch_job.hpp"

#include <algorithm>
#include <numeric>

#include "contexts.hpp"
#include "interpreter.hpp"

namespace shoal::python::patch {

using libtorch::OwnedTensor;
using libtorch::Tensor;

namespace {

Array view_of(Tensor x, const void* data, std::size_t core) {
  constexpr std::int64_t kBytes[] = {0, 4, 8, 8, 16, 4};
  const Array view = {.present = true,
                      .data = static_cast<char*>(const_cast<void*>(data)),
                      .dtype = x.dtype(),
                      .item_bytes = kBytes[x.dtype()],
                      .shape = x.shape(),
                      .strides = x.strides(),
                      .core = core};
  expect(view.shape.size() >= core);
  return view;
}

bool has_length_zero(Tensor x) { return x.shape().size() == 1 && x.size() == 0; }

}  // namespace

void expect(bool condition) {
  if (!condition) throw Objection{"its arguments"};
}

Tensor Job::tensor(std::size_t k) const {
  expect(inputs_[k].is_tensor());
  return inputs_[k].tensor();
}

Array Job::read(Tensor x, std::size_t core) {
  if (x.is_conjugated() || x.is_negated()) x = keep(OwnedTensor::resolved(x));
  const Array view = view_of(x, x.data(), core);
  sources_.push_back(view.data);
  if (view.depth() > batch_.size()) batch_.insert(batch_.begin(), view.depth() - batch_.size(), 1);
  auto length = batch_.end() - static_cast<std::ptrdiff_t>(view.depth());
  for (const std::int64_t own : view.shape.first(view.depth())) {
    expect(own == 1 || *length == 1 || own == *length);
    *length = own == 1 ? *length : own, ++length;
  }
  return view;
}

bool Job::spans_batch(const Array& x) const {
  const auto count = [](Lengths batch) {
    return std::reduce(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies());
  };
  return count(x.shape.first(x.depth())) == count(batch_);
}

OwnedTensor Job::empty(std::initializer_list<std::int64_t> core, shoal_dtype dtype, Layout layout,
                       std::int64_t leading) const {
  std::vector<std::int64_t> shape = batch_;
  shape.insert(shape.end(), core);
  std::vector<std::int64_t> strides(shape.size());
  const std::size_t rank = shape.size();
  const bool by_columns = layout == Layout::column_major && core.size() == 2;
  std::int64_t stride = 1;
  for (std::size_t step = 0; step < rank; ++step) {
    const std::size_t axis = rank - 1 - (by_columns && step < 2 ? 1 - step : step);
    strides[axis] = stride, stride *= std::max<std::int64_t>(shape[axis], step == 0 ? leading : 1);
  }
  return OwnedTensor::empty(shape, strides.data(), dtype, device_);
}

Tensor Job::result(std::initializer_list<std::int64_t> core, shoal_dtype dtype, Layout layout) {
  if (outs_.empty()) return made_.emplace_back(empty(core, dtype, layout));
  expect(outs_[next_].is_tensor());
  const Tensor x = outs_[next_++].tensor();
  expect(x.device() == device_ && x.dtype() == dtype && !x.is_conjugated() && !x.is_negated());
  if (fills_ && has_length_zero(x)) x.take_memory_of(empty(core, dtype, layout));
  const Lengths shape = x.shape();
  expect(shape.size() == batch_.size() + core.size() && std::ranges::equal(shape.first(batch_.size()), batch_) &&
         std::ranges::equal(shape.last(core.size()), core));
  return x;
}

Tensor Job::padded_result(std::initializer_list<std::int64_t> core, shoal_dtype dtype, std::int64_t leading) {
  return made_.emplace_back(empty(core, dtype, Layout::column_major, leading));
}

Array Job::write(Tensor x, std::size_t core) const {
  const Array view = view_of(x, x.writable_data(), core);
  expect(std::ranges::find(sources_, view.data) == sources_.end());
  return view;
}

Array Job::skip(shoal_dtype dtype) {
  if (outs_.empty()) {
    const std::int64_t length = 0, stride = 1;
    made_.push_back(OwnedTensor::empty({&length, 1}, &stride, dtype, device_));
  } else {
    expect(outs_[next_].is_tensor() && has_length_zero(outs_[next_++].tensor()));
  }
  return {};
}

void Job::compute(std::string_view entry, std::initializer_list<Array> operands, Info info,
                  std::initializer_list<Setting> options) {
  std::int32_t* codes = nullptr;
  if (info != Info::none) {
    info_ = info == Info::result ? result({}, SHOAL_INT32) : temporary({}, SHOAL_INT32);
    expect(info_.is_contiguous());
    codes = static_cast<std::int32_t*>(info_.writable_data());
  }
  const Working working;
  Lease lease(on_gpu() ? device_ : kCpuWithoutLapack, on_gpu() ? libtorch::current_stream(device_) : nullptr);
  if (on_gpu()) {
    lease.context().set_allocator({take, give_back, this});
  } else {
    const int own = settings().threads, theirs = libtorch::threads();
    lease.context().set_threads(own == 0 ? theirs : std::min(own, theirs));
  }
  call_entry(entry, find_entry(entry), lease.context().get(), operands, codes, options);
}

void Job::object_to_failures() const {
  const auto* codes = static_cast<const std::int32_t*>(info_.data());
  if (on_gpu() ? info_.any() : std::any_of(codes, codes + info_.size(), std::identity()))
    throw Objection{"a matrix failed"};
}

// PyTorch's allocator orders the use of a block on the current stream, which is the context's.
void* Job::take(std::size_t bytes, void* /*stream*/, void* user) try {
  auto& self = *static_cast<Job*>(user);
  const std::int64_t length = static_cast<std::int64_t>(bytes), stride = 1;
  return self.keep(OwnedTensor::empty({&length, 1}, &stride, libtorch::kBytes, self.device_)).writable_data();
} catch (const Error&) {
  return nullptr;
}

void Job::give_back(void* memory, std::size_t /*bytes*/, void* /*stream*/, void* user) {
  static_cast<Job*>(user)->kept_.remove_if([&](const Tensor& x) { return x.data() == memory; });
}

}  // namespace shoal::python::patch
