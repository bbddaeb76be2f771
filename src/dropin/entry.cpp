// Decides who serves a call.
#include "entry.hpp"

#include <climits>
#include <cstdlib>
#include <string_view>

#include "jacobi_settings.hpp"

namespace shoal::dropin {
namespace {

// Of cudaDataType. 0 if Shoal has no such type.
shoal_dtype dtype_from(int type) {
  switch (type) {
    case 0: return SHOAL_FLOAT32;
    case 1: return SHOAL_FLOAT64;
    case 4: return SHOAL_COMPLEX64;
    case 5: return SHOAL_COMPLEX128;
    default: return 0;
  }
}

bool types_agree(const Call& c) {
  const auto is = [](int type, shoal_dtype dtype) { return type == kNoType || dtype_from(type) == dtype; };
  return c.dtype != 0 && is(c.b_type, c.dtype) && is(c.u_type, c.dtype) && is(c.v_type, c.dtype) &&
         is(c.compute_type, c.dtype) && is(c.w_type, c.real_dtype());
}

// To cuSOLVER's values. One that is none of the vendor's stays wrong.
void translate(const Vendor::Modes& modes, Call& c) {
  constexpr int kWrong = -1;
  c.uplo = c.uplo == modes.lower ? kLower : (c.uplo == modes.upper ? kUpper : kWrong);
  c.jobz = c.jobz == modes.vectors ? kVectors : (c.jobz == modes.values_only ? kValuesOnly : kWrong);
  c.itype = c.itype >= modes.first_itype ? c.itype - modes.first_itype + 1 : kWrong;
}

// Empty if the arguments are wrong, or there is nothing to compute.
std::optional<Call> read(const Vendor& vendor, const Operation& operation, Call c) {
  constexpr Size kMostRows = 1 << 30;
  translate(vendor.modes, c);
  if (c.dtype == 0) c.dtype = dtype_from(c.a_type);
  const auto within = [](Size value, Size low, Size high) { return low <= value && value <= high; };
  const bool right = c.handle != nullptr && types_agree(c) && c.batch >= 1 && c.lwork >= 0 &&
                     within(c.m, 1, kMostRows) && within(c.n, 1, kMostRows) && within(c.k, 1, kMostRows) &&
                     within(c.nrhs, 1, kMostRows) && within(c.itype, 1, 3) && within(c.jobz, kValuesOnly, kVectors) &&
                     within(c.uplo, kLower, kUpper) && within(c.side, kLeft, kRight) && within(c.econ, 0, 1) &&
                     within(c.trans, kPlain, kAdjoint) && within(c.diag, kNonUnit, kUnit) && operation.takes(c);
  return right ? std::optional(c) : std::nullopt;
}

bool is_preferred(const Operation& operation, const Call& call) {
  static const bool always = [] {
    const char* value = std::getenv(kIdentity.serve_variable);
    return value != nullptr && std::string_view(value) == "always";
  }();
  return always || operation.is_faster(call);
}

struct Needs {
  int lwork = 0;
  std::size_t bytes = 0, host_bytes = 0;
};

// Empty if the vendor lacks the routine or refuses the size.
std::optional<Needs> needs_of_vendor(Call given, Query query) {
  Needs needs;
  given.lwork_needed = &needs.lwork, given.bytes_needed = &needs.bytes, given.host_bytes_needed = &needs.host_bytes;
  return query(given) == 0 && needs.lwork >= 0 ? std::optional(needs) : std::nullopt;
}

// The workspace may be the answer to a query for another size or other settings, which Shoal would have served.
bool has_room_for_vendor(const Call& given, Query query) {
  if (query == nullptr) return true;
  const std::optional<Needs> needs = needs_of_vendor(given, query);
  return needs && needs->lwork <= given.lwork && needs->bytes <= given.bytes && needs->host_bytes <= given.host_bytes;
}

std::size_t unit_of_lwork(const Vendor& vendor, const Call& call) {
  return vendor.lwork_counts_bytes ? 1 : impl::size_of(call.dtype);
}

bool vendor_is_modest(const Vendor& vendor, const Call& given, const Call& call, Query query) {
  const std::optional<Needs> needs = needs_of_vendor(given, query);
  return needs && needs->bytes + needs->lwork * unit_of_lwork(vendor, call) <= kWorkspaceCap;
}

std::optional<int> pass_on(const Original& original) {
  log(original.name, "passed to ", original.vendor.name);
  return std::nullopt;
}

}  // namespace

std::optional<int> serve(const Original& original, const Operation& operation, const Call& given, Query query) {
  if (Inside::now()) return std::nullopt;
  // Threads may share an object for batched calls, which must then only read it.
  if (JacobiSettings* settings = settings_of(given.settings); settings != nullptr && settings->latest_was_direct)
    settings->latest_was_direct = false;
  const std::optional<Call> call = read(original.vendor, operation, given);
  if (!call || (!is_preferred(operation, *call) && has_room_for_vendor(given, query))) return pass_on(original);
  const Workspace workspace(static_cast<std::byte*>(call->work),
                            call->bytes + call->lwork * unit_of_lwork(original.vendor, *call));
  return Session::run(original, call->handle, workspace, [&](Session& session) { operation.run(session, *call); });
}

std::optional<int> answer(const Original& original, const Operation& operation, const Call& given, Query query) {
  if (Inside::now()) return std::nullopt;
  const std::optional<Call> call = read(original.vendor, operation, given);
  const bool has_outputs = given.lwork_needed != nullptr || (given.bytes_needed && given.host_bytes_needed);
  if (!call || !has_outputs ||
      (!is_preferred(operation, *call) && vendor_is_modest(original.vendor, given, *call, query)))
    return pass_on(original);
  return Session::run(original, call->handle, {}, [&](Session& session) {
    const std::size_t bytes = session.workspace_needed([&] { operation.run(session, *call); });
    const std::size_t unit = unit_of_lwork(original.vendor, *call);
    if (call->lwork_needed != nullptr) {
      *call->lwork_needed = static_cast<int>(std::min<std::size_t>((bytes + unit - 1) / unit, INT_MAX));
    } else {
      *call->bytes_needed = bytes, *call->host_bytes_needed = 0;
    }
  });
}

}  // namespace shoal::dropin
