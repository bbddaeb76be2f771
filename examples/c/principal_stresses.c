/* The principal stresses of three stress tensors, one of which is broken. */
#include <math.h>
#include <shoal/shoal.h>
#include <stdio.h>

enum { kCount = 3 };

/* kCount row-major matrices, one after another. */
static shoal_batch batch_of(double* data, int64_t rows, int64_t cols) {
  const shoal_batch batch = {.data = data,
                             .dtype = SHOAL_FLOAT64,
                             .rows = rows,
                             .cols = cols,
                             .row_stride = cols,
                             .col_stride = 1,
                             .batch_rank = 1,
                             .batch_shape = {kCount},
                             .batch_strides = {rows * cols}};
  return batch;
}

int main(void) {
  double stress[kCount][3][3] = {
      {{50, 30, 0}, {30, -30, 0}, {0, 0, 10}},
      {{1, 0, 0}, {NAN, 1, 0}, {0, 0, 1}},
      {{0, 0, 0}, {0, 0, 25}, {0, 25, 0}},
  };
  double values[kCount][3], axes[kCount][3][3];
  int32_t info[kCount];
  const shoal_batch a = batch_of(&stress[0][0][0], 3, 3), w = batch_of(&values[0][0], 3, 1),
                    v = batch_of(&axes[0][0][0], 3, 3);

  shoal_context* context = NULL;
  shoal_status status = shoal_context_create_cpu(&context);
  if (status == SHOAL_OK) status = shoal_eigh(context, &a, &w, &v, info, NULL);
  shoal_context_destroy(context);
  if (status != SHOAL_OK) {
    fprintf(stderr, "%s\n", shoal_last_error());
    return 1;
  }

  for (int k = 0; k < kCount; ++k) printf("info %2d: %g %g %g\n", info[k], values[k][0], values[k][1], values[k][2]);
  const int right =
      fabs(values[0][2] - 60) < 1e-12 && info[1] == SHOAL_INFO_NOT_FINITE && fabs(values[2][0] + 25) < 1e-12;
  return right ? 0 : 1;
}
