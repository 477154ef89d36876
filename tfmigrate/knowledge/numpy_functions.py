"""What NumPy's functions, and Python's random ones, give."""

from __future__ import annotations

from typing import Literal, NamedTuple

NOT_ARRAYS = frozenset(
    f"np.{name}"
    for name in (
        "shape ndim size isscalar iterable finfo iinfo dtype issubdtype result_type allclose array_equal load save "
        "savez errstate vectorize random.seed set_printoptions ndindex ndenumerate nditer"
    ).split()
)


class Form(NamedTuple):
    kind: Literal["uniform", "normal", "integers", "closed", "choice"]
    """`closed` integers include the upper bound."""
    parameters: tuple[str, ...]


_PYTHON_FORMS = {
    "random": Form("uniform", ()),
    "uniform": Form("uniform", ("a", "b")),
    "gauss": Form("normal", ("mu", "sigma")),
    "normalvariate": Form("normal", ("mu", "sigma")),
    "randint": Form("closed", ("a", "b")),
    "randrange": Form("integers", ("start", "stop")),
    "choice": Form("choice", ("seq",)),
}
_NUMPY_FORMS = {
    "rand": Form("uniform", ("*",)),
    "randn": Form("normal", ("*",)),
    "random": Form("uniform", ("size",)),
    "random_sample": Form("uniform", ("size",)),
    "standard_normal": Form("normal", ("size",)),
    "uniform": Form("uniform", ("low", "high", "size")),
    "normal": Form("normal", ("loc", "scale", "size")),
    "randint": Form("integers", ("low", "high", "size")),
    "integers": Form("integers", ("low", "high", "size")),
    "choice": Form("choice", ("a", "size")),
}


def draw_form(name: str) -> Form | None:
    """The form of a random function or method."""
    return (_PYTHON_FORMS if name.startswith("random.") else _NUMPY_FORMS).get(name.rpartition(".")[2])
