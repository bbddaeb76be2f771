// eig and schur through LAPACK, between our own balancing and conventions.
#include "providers/lapack.hpp"

#include <algorithm>

#include "ops/eig/solve.hpp"

namespace shoal::impl::eig {
namespace {

constexpr lapack::Routine kGeevx = {"sgeevx", "dgeevx", "cgeevx", "zgeevx"},
                          kGehrd = {"sgehrd", "dgehrd", "cgehrd", "zgehrd"},
                          kOrghr = {"sorghr", "dorghr", "cunghr", "zunghr"},
                          kHseqr = {"shseqr", "dhseqr", "chseqr", "zhseqr"},
                          kGemm = {"sgemm", "dgemm", "cgemm", "zgemm"};

// In the place of OwnSteps.
template <class T>
class LapackSteps {
 public:
  static constexpr bool kCanRepeat = true;

  LapackSteps(Context& context, int n)
      : geevx_(context, kGeevx, kDtype<T>),
        gehrd_(context, kGehrd, kDtype<T>),
        orghr_(context, kOrghr, kDtype<T>),
        hseqr_(context, kHseqr, kDtype<T>),
        gemm_(context, kGemm, kDtype<T>),
        n_(n),
        work_length_(260 * n + 8192) {}  // what lets the reduction, the iteration and the vectors run blocked

  Index elements() const { return (2 * Index{n_} + 3) * n_ + work_length_; }
  LapackSteps in(T* memory) const {
    LapackSteps steps = *this;
    steps.a_ = {memory, n_}, steps.q_ = {steps.a_[n_], n_}, steps.lists_ = steps.q_[n_];
    steps.work_ = steps.lists_ + Index{3} * n_;
    return steps;
  }

  bool run(Alone crew, const Work<T>& w, const Window<T>& window) const {
    transpose(w.h, a_, kShrink);
    const bool converged = w.goal == Goal::schur_form ? find_schur_form(w, window) : find_eigenpairs(w);
    for (int k = 0; k < n_; ++k) w.list[k] = w.list[k] * (1 / kShrink);
    take_vectors(crew, w, q_.data);
    return converged;
  }

  auto product(const Work<T>& w) const {
    const T one = 1, nothing = 0;
    gemm_('T', 'T', n_, n_, n_, one, w.h.data, w.h.stride, w.z().data, w.h.stride, nothing, a_.data, n_);
    return [columns = a_](int i, int j) { return columns[j][i]; };
  }

 private:
  // The zhseqr in SciPy 1.13's OpenBLAS fails or never ends if the norm is past float's range, so H goes down to 2^103.
  static constexpr Real<T> kShrink = kDtype<T> == SHOAL_COMPLEX128 ? kPower<T, -15> : 1;

  void transpose(Rows<T> from, Rows<T> to, Real<T> factor) const {
    for (int i = 0; i < n_; ++i)
      for (int j = 0; j < n_; ++j) to[j][i] = from[i][j] * factor;
  }

  bool find_eigenpairs(const Work<T>& w) const {
    const char job = w.goal == Goal::vectors ? 'V' : 'N';
    auto* reals = reinterpret_cast<Real<T>*>(lists_);
    Real<T> unused[3];
    int first = 0, last = 0, status = 0;
    const auto call = [&](auto more_work, auto... values) {
      geevx_('N', 'N', job, 'N', n_, a_.data, n_, values..., q_.data, 1, q_.data, n_, &first, &last, reals, &unused[0],
             &unused[1], &unused[2], work_, work_length_, more_work, &status);
    };
    if constexpr (kIsComplex<T>) {
      call(reals + n_, w.list);
    } else {
      call(reinterpret_cast<int*>(reals + n_), w.list, w.imaginary);
      if (status != 0) std::fill_n(w.imaginary, n_, 0);
    }
    return status == 0;
  }

  bool find_schur_form(const Work<T>& w, const Window<T>& window) const {
    const int first = window.first + 1, last = larger(window.last, window.first) + 1;
    int status = 0;
    gehrd_(n_, first, last, a_.data, n_, lists_, work_, work_length_, &status);
    std::copy(a_[0], a_[n_], q_[0]);
    orghr_(n_, first, last, q_.data, n_, lists_, work_, work_length_, &status);
    for (int j = 0; j + 2 < n_; ++j) std::fill(a_[j] + j + 2, a_[j + 1], T(0));
    const auto call = [&](auto... values) {
      hseqr_('S', 'V', n_, first, last, a_.data, n_, values..., q_.data, n_, work_, work_length_, &status);
    };
    if constexpr (kIsComplex<T>) {
      call(w.list);
    } else {
      call(w.list, w.imaginary);
    }
    transpose(a_, w.h, 1 / kShrink);
    return status == 0;
  }

  lapack::Function geevx_, gehrd_, orghr_, hseqr_, gemm_;
  int n_, work_length_;
  Rows<T> a_ = {}, q_ = {};  // by columns
  T *lists_ = nullptr, *work_ = nullptr;
};

}  // namespace

bool lapack_fits(Context& context, const Problem& p) {
  constexpr int kLargestOrder = 46'000;  // LAPACK counts a matrix's elements in 32 bits
  return p.a.rows <= kLargestOrder && lapack::has<kGeevx, kGehrd, kOrghr, kHseqr, kGemm>(context);
}

void by_lapack(Context& context, const Problem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const double n = p.a.rows;
    const LapackSteps<T> steps(context, p.a.rows);
    const Index own = Work<T>::elements(p.a.rows, p.goal()), bytes = (own + steps.elements()) * Index{sizeof(T)};
    lapack::for_each_matrix(context, p.a.count, bytes, 10 * n * n * (n + 100), [&](Index m, std::byte* memory) {
      T* work = reinterpret_cast<T*>(memory);
      solve_matrix(Alone{}, steps.in(work + own), p, m, true, work);
    });
  });
}

}  // namespace shoal::impl::eig
