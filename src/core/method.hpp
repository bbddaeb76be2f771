// An operation lists its methods as the rows of a table. One routine picks a row, records it and runs it.
#pragma once

#include <string_view>

#include "core/context.hpp"

namespace shoal::impl {

enum Place : std::uint8_t { on_cpu = 1, on_gpu = 2, anywhere = on_cpu | on_gpu };

// Neither condition may depend on the data or on the number of threads, since the method decides the bits.
template <class Problem>
struct Method {
  const char* name;
  Place place;
  // Whether it can serve the problem. It is asked last, so it may load a library.
  bool (*fits)(Context&, const Problem&);
  // Whether it is faster than the rows below, if it fits.
  bool (*preferred)(Context&, const Problem&);
  void (*run)(Context&, const Problem&);
};

inline constexpr auto always = [](Context& /*context*/, const auto& /*problem*/) { return true; };
inline constexpr auto any_size = always;

// Thrown by a method that finds, before it has written a result, that it cannot serve. The next row takes over.
struct Refusal {};

// What shoal/testing.h and the log know of a table. Tables have static storage, and enter a list when the library
// loads.
class AnyMethodTable {
 public:
  struct Row {
    const char* name;
    Place place;
  };
  static const AnyMethodTable* first();

  AnyMethodTable(const AnyMethodTable&) = delete;
  AnyMethodTable& operator=(const AnyMethodTable&) = delete;
  virtual Row row(int number) const = 0;

  const char* const operation;
  const int rows;
  const AnyMethodTable* const next;

 protected:
  AnyMethodTable(const char* name, std::size_t count) noexcept;
  ~AnyMethodTable() = default;

  void choose_and_run(Context& context, const void* problem) const;

 private:
  virtual bool fits(int number, Context& context, const void* problem) const = 0;
  virtual bool preferred(int number, Context& context, const void* problem) const = 0;
  virtual void run_row(int number, Context& context, const void* problem) const = 0;

  bool attempt(int number, Context& context, const void* problem) const;
};

// Runs the first row of the context's device that is preferred and fits, or the row that a test has forced if that
// fits. The last row of each device must serve everything.
template <class Problem>
class MethodTable final : public AnyMethodTable {
 public:
  template <std::size_t kRows>
  MethodTable(const char* name, const Method<Problem> (&methods)[kRows]) noexcept
      : AnyMethodTable(name, kRows), methods_(methods) {}

  void run(Context& context, const Problem& problem) const { choose_and_run(context, &problem); }

 private:
  static const Problem& typed(const void* problem) { return *static_cast<const Problem*>(problem); }
  Row row(int k) const override { return {methods_[k].name, methods_[k].place}; }
  bool fits(int k, Context& c, const void* p) const override { return methods_[k].fits(c, typed(p)); }
  bool preferred(int k, Context& c, const void* p) const override { return methods_[k].preferred(c, typed(p)); }
  void run_row(int k, Context& c, const void* p) const override { methods_[k].run(c, typed(p)); }

  const Method<Problem>* methods_;
};

// Whether `names`, a list like "lapack cholesky:cyclic", has `method` alone or after this operation.
bool names_method(std::string_view names, std::string_view operation, std::string_view method);

// Such as "eigh_generalized:composite cholesky:team eigh:block".
std::string describe(const std::vector<Trace::Step>& steps);

}  // namespace shoal::impl
