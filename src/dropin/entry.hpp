// Turns a row of a table of routines into exported functions. A row is
//
//     ROUTINE(vendor, names, operation, (parameters))
//     SIZED(vendor, names, operation, (parameters), (parameters of its _bufferSize))
//
// where the parameters are members of Call, and `names` is TYPED(prefix, real stem, complex stem) for a function in
// each type, or WIDE(name) for one of the 64-bit interface.
//
// The _bufferSize of a ROUTINE stays the vendor's, so a workspace that a program reuses for other sizes is enough
// whoever serves the call. That of a SIZED row is Shoal's, since the vendor's is huge or fails for large batches.
#pragma once

#include <optional>
#include <type_traits>

#include "operations.hpp"

namespace shoal::dropin {

// Calls the vendor's _bufferSize.
using Query = int (*)(const Call&);

// The modes that a routine does not take get values that are right.
constexpr Call blank_call(const Vendor& vendor, shoal_dtype dtype) {
  return {.dtype = dtype, .itype = vendor.modes.first_itype, .jobz = vendor.modes.vectors, .uplo = vendor.modes.lower};
}

// Each gives the status, or nothing if the call is to be passed on.
std::optional<int> serve(const Original& original, const Operation& operation, const Call& given, Query query);
std::optional<int> answer(const Original& original, const Operation& operation, const Call& given, Query query);

template <class Int, class Member>
using Parameter = std::conditional_t<std::is_same_v<Member, Size>, Int, Member>;

}  // namespace shoal::dropin

// SHOAL_EACH(f, x, a, b) is f(x, a), f(x, b). Each scan takes one step, and there are enough for 24 parameters.
#define SHOAL_EACH(f, x, ...) SHOAL_SCAN(SHOAL_SCAN_8(SHOAL_SCAN_8(SHOAL_SCAN_8(SHOAL_EACH_STEP(f, x, __VA_ARGS__)))))
#define SHOAL_EACH_STEP(f, x, first, ...) \
  f(x, first) __VA_OPT__(, SHOAL_EACH_LATER SHOAL_PARENTHESES(f, x, __VA_ARGS__))
#define SHOAL_EACH_LATER() SHOAL_EACH_STEP
#define SHOAL_PARENTHESES ()
#define SHOAL_SCAN_8(...) SHOAL_SCAN_2(SHOAL_SCAN_2(SHOAL_SCAN_2(__VA_ARGS__)))
#define SHOAL_SCAN_2(...) SHOAL_SCAN(SHOAL_SCAN(__VA_ARGS__))
#define SHOAL_SCAN(...) __VA_ARGS__
#define SHOAL_LIST(...) __VA_ARGS__

#define SHOAL_DECLARE(Int, member) Parameter<Int, decltype(Call::member)> member
#define SHOAL_STORE(call, member) call.member = member
#define SHOAL_LOAD(Int, member) static_cast<Parameter<Int, decltype(Call::member)>>(call.member)

#define SHOAL_FUNCTION(name, Int, type, vendor, handler, operation, query, parameters)   \
  extern "C" SHOAL_API int name(SHOAL_EACH(SHOAL_DECLARE, Int, SHOAL_LIST parameters)) { \
    static Original original(vendor, #name);                                             \
    Call call = blank_call(vendor, type);                                                \
    SHOAL_EACH(SHOAL_STORE, call, SHOAL_LIST parameters);                                \
    const std::optional<int> status = handler(original, operation, call, query);         \
    return status ? *status : original parameters;                                       \
  }

#define SHOAL_ROUTINE_FUNCTION(name, Int, type, vendor, operation, parameters) \
  SHOAL_FUNCTION(name, Int, type, vendor, serve, operation, nullptr, parameters)
#define SHOAL_SIZED_FUNCTIONS(name, Int, type, vendor, operation, parameters, sizes)                 \
  static int ask_##name(const Call& call) {                                                          \
    SHOAL_CALL_ORIGINAL(vendor, #name "_bufferSize", SHOAL_EACH(SHOAL_LOAD, Int, SHOAL_LIST sizes)); \
  }                                                                                                  \
  SHOAL_FUNCTION(name, Int, type, vendor, serve, operation, ask_##name, parameters)                  \
  SHOAL_FUNCTION(name##_bufferSize, Int, type, vendor, answer, operation, ask_##name, sizes)

#define SHOAL_NAMES_TYPED(prefix, real, complex) SHOAL_IN_EACH_TYPE, prefix, real, complex
#define SHOAL_NAMES_WIDE(name) SHOAL_IN_ANY_TYPE, name
#define SHOAL_IN_EACH_TYPE(prefix, real, complex, f, ...)                                                    \
  f(prefix##S##real, int, SHOAL_FLOAT32, __VA_ARGS__) f(prefix##D##real, int, SHOAL_FLOAT64, __VA_ARGS__) f( \
      prefix##C##complex, int, SHOAL_COMPLEX64, __VA_ARGS__) f(prefix##Z##complex, int, SHOAL_COMPLEX128, __VA_ARGS__)
#define SHOAL_IN_ANY_TYPE(name, f, ...) f(name, Size, 0, __VA_ARGS__)
#define SHOAL_APPLY(...) SHOAL_APPLY_FIRST(__VA_ARGS__)
#define SHOAL_APPLY_FIRST(first, ...) first(__VA_ARGS__)

#define ROUTINE(vendor, names, ...) SHOAL_APPLY(SHOAL_NAMES_##names, SHOAL_ROUTINE_FUNCTION, vendor, __VA_ARGS__)
#define SIZED(vendor, names, ...) SHOAL_APPLY(SHOAL_NAMES_##names, SHOAL_SIZED_FUNCTIONS, vendor, __VA_ARGS__)

// The function that destroys a handle, and with it the handle's session.
#define DESTROY(vendor, name)                   \
  extern "C" SHOAL_API int name(void* handle) { \
    Session::close(handle);                     \
    SHOAL_CALL_ORIGINAL(vendor, #name, handle); \
  }
