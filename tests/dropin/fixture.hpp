// What the tests of the drop-in share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "trial.hpp"

namespace shoal::test {

inline constexpr shoal_dtype kTypes[] = {SHOAL_FLOAT32, SHOAL_FLOAT64, SHOAL_COMPLEX64, SHOAL_COMPLEX128};

// Otherwise the vendor is a stand-in, whose routines compute nothing and return a hash of their arguments.
inline bool has_real_vendor() { return std::string_view(shoal_gpu_backend()) != "emulated"; }
inline bool serves_always() { return std::getenv("SHOAL_CUSOLVER_SERVE") != nullptr; }

struct Outcome {
  int status;
  std::vector<int> info;
  std::string log;
  std::vector<Findings> findings;

  bool was_served() const { return log.find("served by Shoal") != std::string::npos; }
};

// Makes the call on fresh arrays, with the workspace that the trial has.
inline Outcome attempt(Trial& trial, Route route) {
  trial.reset();
  testing::internal::CaptureStderr();
  const int status = trial.call(route);
  std::string log = testing::internal::GetCapturedStderr();
  return {status, trial.info(), std::move(log)};
}

inline int quiet_query(Trial& trial, Route route) {
  testing::internal::CaptureStderr();
  const int status = trial.query(route);
  testing::internal::GetCapturedStderr();
  return status;
}

// Asks for the workspace, makes the call, and judges each matrix.
inline Outcome run(Trial& trial, Route route) {
  EXPECT_EQ(quiet_query(trial, route), 0);
  Outcome outcome = attempt(trial, route);
  for (int k = 0; k < trial.shape.batch; ++k) outcome.findings.push_back(trial.judge(k));
  return outcome;
}

inline void expect_right(const Findings& findings, double limit = kLimit) {
  for (std::size_t k = 0; k < findings.ratios.size(); ++k) EXPECT_LT(findings.ratios[k], limit) << "ratio " << k;
}

class Dropin : public testing::Test {
 protected:
  Program program;
};

}  // namespace shoal::test
