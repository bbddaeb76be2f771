// The arguments of one call of a routine, by the names of its parameters.
#pragma once

#include "program.hpp"
#include "routines.hpp"

namespace shoal::test {

// Each spoils the last matrix: a zero pivot or an indefinite minor at kFaultyStep, or NaN in A or in B's first system.
enum class Fault { none, singular, nan, nan_side };
inline constexpr int kFaultyStep = 3, kUnwrittenInfo = 12345;

struct Shape {
  int m, n, nrhs = 1, batch = 1;
  int padding = 0;  // of the leading dimensions
  int variant = 0;  // counts through the modes; 0 is the usual one
  Fault fault = Fault::none;
};

class Trial {
 public:
  // A routine drops the sizes that it does not take.
  Trial(Program& owner, const Routine& called, shoal_dtype type, Shape sizes);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // Asks for the workspace and allocates it.
  int query(Route route);
  // Gives every array its first contents again.
  void reset();
  int call(Route route);
  // The same, with the arguments looked up beforehand.
  std::function<int()> prepared(Route route);

  Findings judge(int matrix) const { return judge_(matrix); }
  // Those on the device and then that on the host, as far as the routine has them.
  std::vector<int> info() const;
  bool padding_is_intact() const;

  // ---- For the setups ----

  // Sets `parameter` to the value that the variant picks. Modes have cuSOLVER's values.
  int choose(const std::string& parameter, const std::vector<int>& values);
  // Column-major matrices make(0), make(1), ..., which repeat in a long batch. Sets "ld" + name and "stride" + name.
  Mats put(const std::string& array, const std::function<Mat(int)>& make, shoal_dtype type = 0);
  void put_blank(const std::string& array, int rows, int cols = 1, shoal_dtype type = 0);
  Mat get(const std::string& array, int matrix) const;
  bool spoils(int matrix, Fault fault) const { return shape.fault == fault && matrix == shape.batch - 1; }
  shoal_dtype pivot_type() const { return routine.is("DnX") ? kInt64 : SHOAL_INT32; }

  Program& program;
  const Routine& routine;
  const shoal_dtype dtype;
  const std::string name;
  Shape shape;
  std::map<std::string, Word> arguments;
  int variants = 1;
  int singular_info = 0;  // what Fault::singular must give, or 0 if it does not apply
  std::vector<double> host_numbers;

 private:
  static constexpr shoal_dtype kInt64 = -1;
  static constexpr double kPadding = -77;

  struct Array {
    shoal_dtype type;
    int rows, cols, ld, count;
    std::size_t stride, element_bytes;
    char *data, *first_contents;
    std::size_t bytes() const { return count * stride * element_bytes; }
  };
  Array& store(const std::string& array, const Mats& matrices, shoal_dtype type, int count);
  std::vector<Scalar> load(const Array& array, int matrix) const;
  std::vector<Word> values_of(const std::string& parameters) const;

  std::map<std::string, Array> arrays_;
  Judge judge_;
  int host_info_ = 0;
  std::vector<char> host_work_;
};

}  // namespace shoal::test
