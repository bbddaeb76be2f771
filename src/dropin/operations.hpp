// What Shoal does for each routine. The four types, the 64-bit interface and hipSOLVER's spellings share one operation.
#pragma once

#include "session.hpp"

namespace shoal::dropin {

struct Operation {
  // Whether the arguments are right, as far as they are the operation's own. If not, the vendor gives its own status.
  bool (*takes)(const Call&);
  bool (*is_faster)(const Call&);
  void (*run)(Session&, const Call&);
};

extern const Operation kSyevd, kSyevj, kSyevjBatched, kSyevBatched, kSygvd;
extern const Operation kGesvd, kGesvdj, kGesvdjBatched, kGesvda;
extern const Operation kGeqrf, kOrgqr, kOrmqr, kGeqrfBatched, kGelsBatched;
extern const Operation kGetrf, kGetrs, kGetrfBatched, kGetrsBatched, kGetriBatched;
extern const Operation kPotrf, kPotrs, kPotrfBatched, kPotrsBatched, kSytrf, kTrsmBatched;

}  // namespace shoal::dropin
