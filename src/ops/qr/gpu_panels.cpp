// QR by panels. Each is factored, and its reflectors go over the columns to its right while those are on chip. That has
// the arithmetic intensity of a compact WY product, without its extra work.
#include "core/method.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

int team_panel(const Context& context, const Batch& x) { return smaller(team_columns(context, x), kMostTeamPanel); }

// A method takes as many of the leading columns as suit it, and adds their number to `done`.
struct Panel {
  Batch a, tau;  // what is left of them
  int& done;

  // Their reflectors over the other columns.
  Reflection take(int most) const {
    const int width = smaller(most, tau.rows);
    const Batch rest = a.block(0, width, a.rows, a.cols - width);
    done += width;
    return {a.block(0, 0, a.rows, width), tau.block(0, 0, width, 1), rest, rest, nullptr, true, false};
  }
};

bool team_fits(Context& context, const Panel& p) { return team_columns(context, p.a) >= kLeastTeamPanel; }

void by_team(Context& context, const Panel& p) {
  const Reflection step = p.take(team_panel(context, p.a));
  qr_team(context, {step.factors, step.factors, step.tau});
  if (step.c.cols != 0) reflect_by_panels(context, step);
}

void by_block(Context& context, const Panel& p) {
  const Reflection step = p.take(kQrBlockColumns);
  qr_block(context, step.factors, step.tau);
  if (step.c.cols != 0) reflect_block(context, step);
}

constexpr Method<Panel> kMethods[] = {
    {"team", on_gpu, team_fits, always, by_team},
    {"block", on_gpu, any_size, always, by_block},
};
const MethodTable kTable("qr_panel", kMethods);

}  // namespace

void factor_by_panels(Context& context, const Batch& factors, const Batch& tau) {
  for (int done = 0; done < tau.rows;) {
    const Batch rest = factors.block(done, done, factors.rows - done, factors.cols - done);
    kTable.run(context, {rest, tau.block(done, 0, tau.rows - done, 1), done});
  }
}

void reflect_by_panels(Context& context, const Reflection& p) {
  reflect_team(context, p, team_panel(context, p.result));
}

}  // namespace shoal::impl
