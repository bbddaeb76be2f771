// The entry of every operation: checks the descriptions, broadcasts them, and turns exceptions into statuses.
#pragma once

#include <array>
#include <span>
#include <tuple>

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct Argument {
  const char* name;
  const shoal_batch* description;
  bool written = false, may_be_null = false;
};

inline Argument input(const char* name, const shoal_batch* description) { return {name, description, false}; }
inline Argument output(const char* name, const shoal_batch* description) { return {name, description, true}; }
inline Argument optional(Argument argument) {
  argument.may_be_null = true;
  return argument;
}

// An argument that has been checked and broadcast to the call's batch. An absent one meets every expectation.
struct Operand : Batch {
  const char* name = nullptr;

  void expect_floating() const;
  // Floating-point, too.
  void expect_square() const;
  void expect(shoal_dtype type, int height, int width = 1) const;
};

// An operation in which no matrix can fail does without info.
enum class InfoIs { required, optional };

void bind_arguments(Context& context, std::span<const Argument> arguments, const std::int32_t* info, InfoIs need,
                    Operand* operands);

// Prints what the call did, if SHOAL_LOG is set.
void log_call(const Context& context, const char* operation, std::span<const Argument> arguments);

// Runs body(context, operands...). The batch or the matrices may be empty.
template <std::size_t N, class Body>
shoal_status call(const char* operation, shoal_context* handle, const Argument (&arguments)[N], std::int32_t* info,
                  Body body, InfoIs need = InfoIs::required) noexcept {
  return guarded(operation, [&] {
    Context& context = required(handle, "context");
    const OnDevice scope(context);
    std::array<Operand, N> operands;
    bind_arguments(context, arguments, info, need, operands.data());
    std::apply([&](const auto&... each) { body(context, each...); }, operands);
    log_call(context, operation, arguments);
  });
}

void copy_options(const void* given, void* known, std::size_t known_size);

// Fields that the caller's header did not have yet are zero.
template <class Options>
Options read_options(const Options* given) {
  Options options = {};
  if (given != nullptr) copy_options(given, &options, sizeof options);
  return options;
}

// Whether to compute `dtype` in a wider type.
bool widens(std::int32_t precision, shoal_dtype dtype);

// How an operation that offers Jacobi's method beside a direct one should run.
struct Iteration {
  std::int32_t method = SHOAL_METHOD_AUTO;
  double tol = 0;      // 0 is the precision of the type
  int max_sweeps = 0;  // 0 is a limit that no matrix should reach
};

// Checks the three and resolves them: `tol`, `max_sweeps` or `needs_jacobi` selects Jacobi.
Iteration read_iteration(Iteration given, std::int32_t direct_method, bool needs_jacobi = false);

}  // namespace shoal::impl
