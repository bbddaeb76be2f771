// The vendors' routines as their manuals give them, written apart from the drop-in's tables.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/matrix.hpp"

namespace shoal::test {

class Trial;

// What a call made of one matrix.
struct Findings {
  std::vector<double> ratios;  // LAPACK's test ratios
  Mats unique;                 // the results that no choice of sign or pivot changes
  bool keeps_other_triangle = true;
};
using Judge = std::function<Findings(int matrix)>;

// Gives a trial its arguments.
using Setup = Judge (*)(Trial&);

// Where the info of a matrix with NaN lies. Elsewhere it is 0.
enum class OnNan { zero, one, n, n_plus_one };

struct Routine {
  // '?' stands for the letter of the type, and "sy|he" for the real and the complex stem.
  std::string pattern;
  Setup setup;
  OnNan on_nan;
  std::string parameters, query_parameters;

  std::string name(shoal_dtype dtype) const;
  bool has(const std::string& parameter) const;
  bool is(const std::string& part) const { return pattern.find(part) != std::string::npos; }
};

const std::vector<Routine>& routines();
const Routine& routine(const std::string& pattern);

std::vector<std::string> words(const std::string& text);

// In problems.cpp.
Judge eigenproblem(Trial& t), generalized_eigenproblem(Trial& t), singular_values(Trial& t);
Judge qr_factors(Trial& t), q_from_reflectors(Trial& t), product_with_q(Trial& t), least_squares(Trial& t);
Judge lu_factors(Trial& t), lu_solution(Trial& t), lu_inverse(Trial& t);
Judge cholesky_factor(Trial& t), cholesky_solution(Trial& t), ldl_factors(Trial& t), triangular_solution(Trial& t);

}  // namespace shoal::test
