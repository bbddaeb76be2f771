// The choice of a way to run an operation.
#pragma once

#include <initializer_list>

#include "core/context.hpp"

namespace shoal::impl {

struct Candidate {
  Way way;
  bool fits = true;                       // it can serve this problem
  bool preferred = true;                  // and is faster than the candidates after it
  bool (*available)(Context&) = nullptr;  // asked last, since it may load a library
};

// The forced way if it can serve, else the first preferred candidate that can. The last one must serve everything.
// Records the choice for shoal_testing_path.
Way choose_way(Context& context, const char* operation, std::initializer_list<Candidate> candidates);

}  // namespace shoal::impl
