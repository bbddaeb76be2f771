  ! Describes arrays of ELEMENT. No element is read: a stride is the distance between two addresses.
  use shoal_core
  implicit none
  private
  public :: described

  interface described
    module procedure matrices, vectors, numbers
  end interface

contains

  ! `next` holds the addresses one step along the rows, the columns and the batch.
  type(batch) function from_addresses(first, next, bits, lengths) result(x)
    type(c_ptr), intent(in) :: first, next(3)
    integer, intent(in) :: bits
    integer(c_int64_t), intent(in) :: lengths(3)
    integer(c_intptr_t) :: bytes(3)
    integer :: k
    bytes = [(transfer(next(k), bytes(1)) - transfer(first, bytes(1)), k = 1, 3)]
    x%data = first
    x%dtype = merge(DTYPE, misaligned, all(mod(bytes, int(bits / 8, c_intptr_t)) == 0))
    x%rows = lengths(1)
    x%cols = lengths(2)
    x%batch_shape(1) = lengths(3)
    x%row_stride = bytes(1) / (bits / 8)
    x%col_stride = bytes(2) / (bits / 8)
    x%batch_strides(1) = bytes(3) / (bits / 8)
  end function

  type(batch) function matrices(a)
    ELEMENT, intent(in), target :: a(:, :, :)
    type(c_ptr) :: p(4)
    integer(c_int64_t) :: n(3), second(3)
    n = shape(a, c_int64_t)
    second = min(n, 2_c_int64_t)
    p = c_null_ptr
    if (all(n > 0)) &
      p = [c_loc(a(1, 1, 1)), c_loc(a(second(1), 1, 1)), c_loc(a(1, second(2), 1)), c_loc(a(1, 1, second(3)))]
    matrices = from_addresses(p(1), p(2:), storage_size(a), n)
  end function

  type(batch) function vectors(a)
    ELEMENT, intent(in), target :: a(:, :)
    type(c_ptr) :: p(4)
    integer(c_int64_t) :: n(2), second(2)
    n = shape(a, c_int64_t)
    second = min(n, 2_c_int64_t)
    p = c_null_ptr
    if (all(n > 0)) p = [c_loc(a(1, 1)), c_loc(a(second(1), 1)), c_loc(a(1, 1)), c_loc(a(1, second(2)))]
    vectors = from_addresses(p(1), p(2:), storage_size(a), [n(1), 1_c_int64_t, n(2)])
  end function

  type(batch) function numbers(a)
    ELEMENT, intent(in), target :: a(:)
    type(c_ptr) :: p(4)
    integer(c_int64_t) :: n
    n = size(a, kind=c_int64_t)
    p = c_null_ptr
    if (n > 0) p = [c_loc(a(1)), c_loc(a(1)), c_loc(a(1)), c_loc(a(min(n, 2_c_int64_t)))]
    numbers = from_addresses(p(1), p(2:), storage_size(a), [1_c_int64_t, 1_c_int64_t, n])
  end function
