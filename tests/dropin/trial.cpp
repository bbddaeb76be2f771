#include "trial.hpp"

#include <cctype>

namespace shoal::test {
namespace {

constexpr int kDistinct = 4;

// cudaDataType
int code_of(shoal_dtype dtype) { return (real_dtype(dtype) == SHOAL_FLOAT32 ? 0 : 1) + (is_complex(dtype) ? 4 : 0); }

int in_hipsolver(const std::string& parameter, int value) {
  if (parameter == "uplo") return value == 1 ? 121 : 122;
  return value + (parameter == "jobz" ? 201 : 210);
}

// `type` is a shoal_dtype, or else stands for 64-bit integers.
template <class F>
void with_parts(shoal_dtype type, F f) {
  if (type < 0) return f(std::int64_t{}, 1);
  if (type == SHOAL_INT32) return f(std::int32_t{}, 1);
  const int parts = is_complex(type) ? 2 : 1;
  real_dtype(type) == SHOAL_FLOAT32 ? f(float{}, parts) : f(double{}, parts);
}

}  // namespace

Trial::Trial(Program& owner, const Routine& called, shoal_dtype type, Shape sizes)
    : program(owner), routine(called), dtype(type), name(called.name(type)), shape(sizes) {
  program.release_all();
  if (!routine.has("m")) shape.m = shape.n;
  if (!routine.has("batch")) shape.batch = 1;
  arguments = {{"m", shape.m},
               {"n", shape.n},
               {"nrhs", shape.nrhs},
               {"batch", shape.batch},
               {"type", code_of(dtype)},
               {"computeType", code_of(dtype)},
               {"realType", code_of(real_dtype(dtype))},
               {"hostInfo", word(&host_info_)},
               {"handle", program.handle(name)},
               {"null", 0}};
  if (routine.has("params")) arguments["params"] = program.params();
  for (const char* kind : {"Syevj", "Gesvdj"})
    if (routine.has(kind)) arguments[kind] = program.settings(name, kind);
  // potrsBatched has one info for the batch, and the others must stay.
  if (routine.has("info")) store("info", {identity(1) * kUnwrittenInfo}, SHOAL_INT32, shape.batch);
  judge_ = routine.setup(*this);
  if (routine.is("cublas")) succeed("cublasSetPointerMode_v2", {arguments["handle"], arguments["mode"]});
  reset();
}

int Trial::choose(const std::string& parameter, const std::vector<int>& values) {
  const int value = values[shape.variant / variants % values.size()];
  variants *= int(values.size());
  arguments[parameter] = routine.is("hip") ? in_hipsolver(parameter, value) : value;
  return value;
}

Trial::Array& Trial::store(const std::string& array, const Mats& matrices, shoal_dtype type, int count) {
  const std::string ld = "ld" + std::string(1, char(std::tolower(array[0])));
  const bool is_padded = array.size() == 1 && routine.has(ld);
  Array x = {type, matrices[0].rows(), matrices[0].cols(), 0, count};
  // Each array gets another leading dimension, so that a mistake for one another shows.
  x.ld = x.rows + (is_padded ? shape.padding * int(arrays_.size() + 1) : 0);
  x.stride = std::size_t(x.ld) * x.cols + (routine.has("stride" + array) ? shape.padding * arrays_.size() : 0);
  with_parts(type, [&]<class Part>(Part, int parts) {
    x.element_bytes = sizeof(Part) * parts;
    std::vector<Part> host(matrices.size() * x.stride * parts, Part(kPadding));
    for (std::size_t k = 0; k < matrices.size(); ++k) {
      for (int j = 0; j < x.cols; ++j) {
        for (int i = 0; i < x.rows; ++i) {
          Part* element = &host[(k * x.stride + std::size_t(j) * x.ld + i) * parts];
          element[parts - 1] = Part(matrices[k](i, j).imag()), element[0] = Part(matrices[k](i, j).real());
        }
      }
    }
    x.data = static_cast<char*>(program.allocate(x.bytes()));
    x.first_contents = static_cast<char*>(program.allocate(x.bytes()));
    program.copy(x.first_contents, host.data(), host.size() * sizeof(Part));
    for (std::size_t done = host.size() * sizeof(Part); done < x.bytes(); done *= 2)
      program.copy(x.first_contents + done, x.first_contents, std::min(done, x.bytes() - done));
  });
  arguments[array] = word(x.data), arguments["stride" + array] = Word(x.stride);
  if (is_padded) arguments[ld] = x.ld;
  return arrays_[array] = x;
}

Mats Trial::put(const std::string& array, const std::function<Mat(int)>& make, shoal_dtype type) {
  Mats matrices(shape.batch <= kDistinct ? shape.batch : (shape.n > 64 ? 1 : kDistinct));
  for (std::size_t k = 0; k < matrices.size(); ++k) matrices[k] = make(int(k));
  const Array& x = store(array, matrices, type != 0 ? type : dtype, shape.batch);
  if (routine.has(array + "[]")) {
    std::vector<Word> table(shape.batch);
    for (int k = 0; k < shape.batch; ++k) table[k] = word(x.data + k * x.stride * x.element_bytes);
    void* on_device = program.allocate(table.size() * sizeof(Word));
    program.copy(on_device, table.data(), table.size() * sizeof(Word));
    arguments[array + "[]"] = word(on_device);
  }
  return matrices;
}

void Trial::put_blank(const std::string& array, int rows, int cols, shoal_dtype type) {
  put(array, [&](int) { return Mat(rows, cols, [](int, int) { return kPadding; }); }, type);
}

std::vector<Scalar> Trial::load(const Array& x, int matrix) const {
  std::vector<Scalar> values(x.stride);
  with_parts(x.type, [&]<class Part>(Part, int parts) {
    std::vector<Part> host(x.stride * parts);
    program.copy(host.data(), x.data + matrix * x.stride * x.element_bytes, host.size() * sizeof(Part));
    for (std::size_t k = 0; k < x.stride; ++k)
      values[k] = {double(host[k * parts]), parts == 2 ? double(host[k * parts + 1]) : 0};
  });
  return values;
}

Mat Trial::get(const std::string& array, int matrix) const {
  const Array& x = arrays_.at(array);
  const std::vector<Scalar> values = load(x, matrix);
  return {x.rows, x.cols, [&](int i, int j) { return values[std::size_t(j) * x.ld + i]; }};
}

bool Trial::padding_is_intact() const {
  for (const auto& [array, x] : arrays_) {
    for (int matrix = 0; matrix < x.count; ++matrix) {
      const std::vector<Scalar> values = load(x, matrix);
      for (int k = 0; k < int(x.stride); ++k)
        if ((k % x.ld >= x.rows || k / x.ld >= x.cols) && values[k].real() != kPadding) return false;
    }
  }
  return true;
}

std::vector<int> Trial::info() const {
  std::vector<int> codes;
  for (int k = 0; k < shape.batch && routine.has("info"); ++k) codes.push_back(int(get("info", k)(0).real()));
  if (routine.has("hostInfo")) codes.push_back(host_info_);
  return codes;
}

void Trial::reset() {
  for (const auto& [array, x] : arrays_) program.copy(x.data, x.first_contents, x.bytes());
  host_info_ = kUnwrittenInfo;
}

std::vector<Word> Trial::values_of(const std::string& parameters) const {
  std::vector<Word> values;
  for (const std::string& parameter : words("handle " + parameters)) values.push_back(arguments.at(parameter));
  return values;
}

int Trial::query(Route route) {
  int lwork = 0, status = 0;
  std::size_t bytes = 0, host_bytes = 0;
  arguments["&lwork"] = word(&lwork), arguments["&bytes"] = word(&bytes), arguments["&hostBytes"] = word(&host_bytes);
  // The stand-in has only the queries that the drop-in answers.
  if (find_function(route, name + "_bufferSize") != nullptr)
    status = call_function(route, name + "_bufferSize", values_of(routine.query_parameters));
  if (status != 0) return status;
  host_work_.resize(host_bytes);
  arguments["lwork"] = lwork, arguments["bytes"] = Word(bytes), arguments["hostBytes"] = Word(host_bytes);
  arguments["work"] = word(program.allocate(bytes + std::size_t(lwork) * size_of(dtype)));
  arguments["hostWork"] = word(host_work_.data());
  return 0;
}

int Trial::call(Route route) { return prepared(route)(); }

std::function<int()> Trial::prepared(Route route) {
  return [this, route, values = values_of(routine.parameters)] { return call_function(route, name, values); };
}

}  // namespace shoal::test
