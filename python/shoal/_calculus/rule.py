"""What a derivative rule is given, and the table of rules."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from .._operation import Array, Operation, Options
from .algebra import Algebra


class Call(NamedTuple):
    """A call that is being differentiated. Inputs may lack batch axes; their gradients keep all of them,
    each at its full length or summed to length 1.
    """

    algebra: Algebra
    name: str
    inputs: Sequence[Array]
    options: Options
    factors: Sequence[Array]  # what the rule's `factors` gave
    outputs: Sequence[Array]
    cotangents: Sequence[Array]  # None for an output that is known not to be used
    wanted: Sequence[bool]  # the inputs whose gradients are asked for

    @property
    def xp(self) -> Any:
        return self.algebra.xp

    def cotangent(self, k: int) -> Array:
        return self.xp.zeros_like(self.outputs[k]) if self.cotangents[k] is None else self.cotangents[k]

    def refuse(self, what: str, advice: str = "") -> NoReturn:
        raise NotImplementedError(f"{self.name}: {what} cannot be differentiated{advice and '; '}{advice}")


Gradients = Callable[[Call], Sequence[Array]]
Step = Callable[[Algebra, Sequence[Array], Options], Sequence[Array]]


def _nothing(_algebra: Algebra, _arrays: Sequence[Array], _options: Options) -> Sequence[Array]:
    return ()


class Rule(NamedTuple):
    """The derivative of one operation.

    Attributes:
        gradients: In the order of the inputs; anything for one that is not wanted.
        factors: From the inputs, a decomposition that `gradients` needs and the outputs do not hold, or nothing.
        results: From the factors, the outputs and info, which saves the forward pass a second decomposition.
        reads_input: False if the operation has one input, and `gradients` does without it.
        reads_outputs: False if it does without the outputs.
    """

    gradients: Gradients
    factors: Step | None = None
    results: Step = _nothing
    reads_input: bool = True
    reads_outputs: bool = True


_RULES: dict[str, Rule] = {}
_NO_RULE = Rule(lambda call: call.refuse("this function"))


def rule(entry: str, **attributes: Any) -> Callable[[Gradients], Gradients]:
    def register(gradients: Gradients) -> Gradients:
        _RULES[entry] = Rule(gradients, **attributes)
        return gradients

    return register


def rule_for(operation: Operation) -> Rule:
    return _RULES.get(operation.entry, _NO_RULE)


def without(options: Options, *keys: str) -> Options:
    return {key: value for key, value in options.items() if key not in keys}
