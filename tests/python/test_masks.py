"""A mask is never dropped: wherever it comes, it is refused under the argument's name."""

import inspect

import dask.array as da
import numpy as np
import pytest
import shoal

A = np.stack([[[4.0, 1], [1, 3]]] * 2)
PIVOTS, TAU = np.array([[1, 2]] * 2), np.zeros((2, 2))
ARRAYS = {"pivots": PIVOTS, "tau": TAU, "sizes": np.array([2, 2]), "weights": TAU + 1}
NUMBERS = {"p": 0.5, "floor": 0.1, "rcond": 0.1, "rtol": 0.1, "tol": 0.1, "max_sweeps": 9, "rank": 1}
FUNCTIONS = [name for name in dir(shoal) if hasattr(shoal, name.removesuffix("_ex") + "_ex")]
FUNCTIONS += ["matmul", "gram", "congruence"]


class Variable:
    """As netCDF's, which reads into a masked array."""

    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return self.x


def masked(x):
    return np.ma.array(x, mask=np.arange(np.size(x)).reshape(np.shape(x)) == 0)


def nested(x):
    return [nested(row) for row in x] if x.ndim > 1 else list(x)


def masked_tensor(x):
    torch = pytest.importorskip("torch")
    return torch.masked.masked_tensor(torch.tensor(x), torch.tensor(~masked(x).mask))


FORMS = {
    "array": masked,
    "nothing masked": np.ma.array,
    "list": lambda x: list(masked(x)),
    "entry of nested lists": lambda x: tuple(nested(masked(x))),
    "__array__": lambda x: Variable(masked(x)),
    "dask": lambda x: da.from_array(masked(x), 1, asarray=False),
    "torch": masked_tensor,
}


def arguments_of(name):
    """Good values for the required arguments, and for all that take numbers."""
    required, others = {}, {}
    for key, parameter in inspect.signature(getattr(shoal, name)).parameters.items():
        if parameter.default is parameter.empty:
            required[key] = {**ARRAYS, **NUMBERS, "upper": True}.get(key, A)
        elif key in ("b", *ARRAYS, *NUMBERS):
            others[key] = (ARRAYS | NUMBERS).get(key, A)
    return required, {key: x for key, x in (required | others).items() if x is not True}


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
@pytest.mark.parametrize("form", FORMS)
def test_in_every_array(form):
    for name in FUNCTIONS:
        required, everything = arguments_of(name)
        for key, x in everything.items():
            if isinstance(x, np.ndarray):
                with pytest.raises(TypeError, match=f"^{name.removesuffix('_ex')}: {key} must not be a masked"):
                    getattr(shoal, name)(**required | {key: FORMS[form](x)})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_in_every_number(name):
    required, everything = arguments_of(name)
    for key in everything.keys() & NUMBERS:
        for x in (np.ma.masked, masked(NUMBERS[key]), masked([NUMBERS[key]] * 2)):
            with pytest.raises(TypeError, match=rf"(?s): ({key}|rcond) must .*masked"):
                getattr(shoal, name)(**required | {key: x})


@pytest.mark.parametrize("form", ["array", "list", "__array__", "dask"])
def test_where_a_shape_is_looked_at_first(form):
    vector, matrices = FORMS[form](np.ones(2)), FORMS[form](A)
    with pytest.raises(TypeError, match="b must not be a masked"):
        shoal.solve(A, vector)
    with pytest.raises(TypeError, match="b must not be a masked"):
        shoal.lstsq(A, vector)
    with pytest.raises(TypeError, match="a must not be a masked"):
        shoal.eigh(matrices, subset_by_index=(0, 0))
    with pytest.raises(TypeError, match="a must not be a masked"):
        shoal.svd(matrices, rank=1)


def test_in_chunks_that_dask_takes_for_plain():
    b = da.from_array(A, (1, 2, 2)).map_blocks(masked, meta=np.empty((0, 0, 0)))
    with pytest.raises(TypeError, match="b must not be a masked"):
        shoal.solve(A, b).compute()
