"""Whole rules, and parts of others, as single calls of the library, for backward passes that are `eager`."""

from .._operation import Operand, Operation

_A, _G, _GRADIENT = Operand("a"), Operand("g"), Operand("gradient")
CHOLESKY_GRADIENT = Operation(
    "cholesky_gradient", [Operand("factor"), _G], [_GRADIENT], lambda _, factor, _g: (factor,), None, listed=False
)
SOLVE_TRIANGULAR_GRADIENT = Operation(
    "solve_triangular_gradient",
    [_A, Operand("x"), _G],
    [Operand("of_a"), Operand("of_b")],
    lambda _, a, x, _g: (a, x),
    None,
    listed=False,
)
ROTATION_GRADIENT = Operation(
    "rotation_gradient", [_A, Operand("u"), _G], [_GRADIENT], lambda _, a, _u, _g: (a,), None, listed=False
)
CHECK_TIES = Operation(
    "check_ties",
    [
        Operand("of_vectors"),
        Operand("of_others", optional=True),
        *(Operand(x, 1, "real") for x in ("values", "tied", "g")),
    ],
    [Operand("term", 2, "real")],
    lambda *_: ((1, 1),),
    None,
    listed=False,
)
