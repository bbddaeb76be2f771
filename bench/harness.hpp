// Times an operation beside its peers. ops/NAME.cpp has Shoal's side and the check of its results; ops/NAME_cpu.cpp and
// ops/NAME_gpu.cpp each define the peers, and go into the program for that device.
#pragma once

#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "shoal/core.hpp"
#include "support/matrix.hpp"

namespace shoal::bench {

using Index = std::int64_t;
using test::Mat;
using Action = std::function<void()>;

// A dense batch on the device. Peers read its memory as column-major, whatever the description says.
struct Buffer {
  shoal_batch description;
  std::shared_ptr<void> memory;
  std::size_t bytes;

  operator const shoal_batch*() const { return &description; }
  template <class T = void>
  T* data() const {
    return static_cast<T*>(memory.get());
  }
};

enum class Input {
  normal,      // independent normal entries
  hermitian,   // (X + X^H) / 2 of those
  definite,    // that, with enough added to the diagonal
  triangular,  // the same as definite: each of its triangles is well conditioned
};

// The median of a few calls, after a first that counts only if it is very long. `restore` runs untimed before each.
double median_seconds(const Action& restore, const Action& call);

// Times the other methods of each table that a call goes through, for one operation, type and order as the batch grows.
class Tuner {
 public:
  static constexpr const char* kHeader = "op,dtype,n,batch,chosen,ns,faster,faster_ns,gain";

  // `seconds` is the time of `call` by the tables' own choice.
  void compare(Context& context, const Action& call, double seconds);
  // After `prefix`, each method that the latest comparison found faster by more than a tenth.
  void print(const std::string& prefix, Index batch) const;

 private:
  struct Rival {
    double seconds = 0, slowdown = 0;
    bool hopeless = false;  // far behind and not catching up, so a larger batch would only cost time
  };
  std::map<std::string, Rival> rivals_;
  std::string chosen_;
  double seconds_ = 0;
};

// One row of the table: an operation on `batch` matrices of one type and order.
class Run {
 public:
  Run(Context& context, shoal_dtype dtype, int n, Index batch, bool column_major, bool with_peers, Tuner* tuner);

  Buffer empty(shoal_dtype type, int rows, int cols = 1) const;
  Buffer random(int rows, int cols, Input kind = Input::normal) const;
  // The batch repeats these matrices.
  Buffer repeated(const test::Mats& matrices) const;
  // Uninitialized device memory, such as a peer's work space.
  std::shared_ptr<void> memory(std::size_t bytes) const;
  // A device array of pointers to the buffer's matrices.
  std::shared_ptr<void> pointers(const Buffer& buffer) const;
  void copy(const Buffer& from, const Buffer& to) const;
  Mat fetch(const Buffer& buffer, Index matrix) const;
  std::int32_t* info() const { return info_.data<std::int32_t>(); }

  // `call` returns Shoal's status. The floor is the longer of moving `buffers` once and of `flops` (for one real
  // matrix).
  void time_shoal(const std::function<shoal_status()>& call, std::initializer_list<Buffer> buffers, double flops);
  // `error` gives a matrix's test ratio, and is asked about a sample. Every info must be 0.
  void check_results(const std::function<double(Index)>& error);
  // `call` works on the first `count` matrices; `restore` runs untimed before each call. A peer that is not
  // `accurate` is reported, but does not count as the fastest.
  void time_peer(const std::string& name, Index count, const Action& restore, const Action& call, bool accurate = true);
  // For a peer that was timed elsewhere, on what time_shoal was given.
  void add_peer(const std::string& name, double seconds_each) { peers_.push_back({name, seconds_each, true}); }
  const std::vector<Buffer>& operands() const { return operands_; }

  // False if the results were wrong.
  bool print(const std::string& operation) const;

  Context& context;
  const shoal_dtype dtype;
  const int n;
  const Index batch;
  const bool with_peers;

 private:
  struct Peer {
    std::string name;
    double seconds;  // for one matrix
    bool accurate;
  };
  Buffer upload(int rows, int cols, const std::function<test::Scalar(Index, int, int)>& entry) const;

  bool column_major_;
  Tuner* tuner_;  // null unless tuning
  Buffer info_;
  double seconds_ = 0, floor_ = 0, error_ = -1;
  std::size_t scratch_ = 0;
  std::string path_;
  std::vector<Buffer> operands_;
  std::vector<Peer> peers_;
};

struct Benchmark {
  std::string name;
  std::function<void(Run&)> body;
};
std::vector<Benchmark>& benchmarks();
inline bool add(std::string name, std::function<void(Run&)> body) {
  benchmarks().push_back({std::move(name), std::move(body)});
  return true;
}

// Calls f.template operator()<T>() with float, double or std::complex of either.
template <class F>
void with_type(shoal_dtype dtype, F f) {
  if (dtype == SHOAL_FLOAT32) return f.template operator()<float>();
  if (dtype == SHOAL_FLOAT64) return f.template operator()<double>();
  if (dtype == SHOAL_COMPLEX64) return f.template operator()<std::complex<float>>();
  f.template operator()<std::complex<double>>();
}

// ---- Defined for each device ----

extern const bool kOnGpu;
Context make_context(int threads);
std::string describe_machine();
double seconds_of(const Action& action);
// Of arithmetic in this real type, without tensor cores.
double peak_flops(shoal_dtype real_type);
double copy_bytes_per_second();
// After an operation's own peers: MKL's compact routine, if there is one for it and this device.
void time_compact_peer(const std::string& operation, Run& run);

}  // namespace shoal::bench
