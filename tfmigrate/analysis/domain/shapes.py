"""Shapes, with sizes as linear expressions so that `a + (n - a)` is seen to be `n`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from msgspec import Struct


class Size(Struct, frozen=True):
    """A constant plus multiples of unknown numbers. Any hashable object may stand for an unknown number."""

    constant: int = 0
    terms: frozenset[tuple[Hashable, int]] = frozenset()

    @staticmethod
    def unknown(symbol: Hashable | None = None) -> Size:
        return Size(0, frozenset({(object() if symbol is None else symbol, 1)}))

    @property
    def value(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def is_positive(self) -> bool:
        """Whether every part is, given that sizes are."""
        return min([factor for _, factor in self.terms] + [self.constant] * bool(self.constant), default=0) > 0

    @property
    def has_one_sign(self) -> bool:
        return self.is_positive or self.scaled(-1).is_positive

    def __add__(self, other: Size) -> Size:
        factors = dict(self.terms)
        for symbol, factor in other.terms:
            factors[symbol] = factors.get(symbol, 0) + factor
        if len(factors) > _MOST_TERMS:
            return Size.unknown()
        return Size(self.constant + other.constant, frozenset(term for term in factors.items() if term[1]))

    def __sub__(self, other: Size) -> Size:
        return self + other.scaled(-1)

    def scaled(self, by: int) -> Size:
        return Size(self.constant * by, frozenset((symbol, factor * by) for symbol, factor in self.terms if by))


_MOST_TERMS = 12


def combine(operator: str, left: Size, right: Size) -> Size:
    a, b = left.value, right.value
    if operator == "+":
        return left + right
    if operator == "-":
        return left - right
    if operator == "*" and (factor := b if a is None else a) is not None and abs(factor) < 2**32:
        return (left if a is None else right).scaled(factor)
    if operator in ("//", "%") and a is not None and b:
        return Size(a // b if operator == "//" else a % b)
    return Size.unknown()


class Dim(Struct, frozen=True):
    size: Size
    static: bool | None
    """Whether TensorFlow knows the size while it traces; None where the analysis cannot tell."""

    @staticmethod
    def of(size: int | None) -> Dim:
        """An axis as a static shape gives it."""
        return Dim.unknown(False) if size is None else Dim(Size(size), True)

    @staticmethod
    def unknown(static: bool | None = None) -> Dim:
        return Dim(Size.unknown(), static)

    @property
    def value(self) -> int | None:
        return self.size.value if self.static else None


class OneOf(Struct, eq=False):
    """Stands for a size that is one or the other, as after a branch."""

    first: Dim
    second: Dim


def alternatives(dim: Dim, depth: int = 4) -> list[Dim]:
    symbol, _ = next(iter(dim.size.terms), (None, 0))
    if type(symbol) is OneOf and depth and dim.size == Size.unknown(symbol):
        return alternatives(symbol.first, depth - 1) + alternatives(symbol.second, depth - 1)
    return [dim]


def best_known(dims: Iterable[Dim]) -> Dim:
    """One for axes that must agree."""
    return max(dims, key=lambda dim: {True: 2, None: 1, False: 0}[dim.static])


def all_static(flags: Iterable[bool | None]) -> bool | None:
    seen = set(flags)
    return False if False in seen else None if None in seen else True


class Tail(Struct, frozen=True):
    """An unknown number of further axes: those of `origin`, from `offset` on."""

    origin: Hashable
    offset: int
    static: bool | None
    last: Dim | None = None
    rankless: bool = False
    """TensorFlow does not know the rank either."""


class Shape(Struct, frozen=True):
    dims: tuple[Dim, ...]
    tail: Tail | None = None

    @staticmethod
    def unknown(static: bool | None = None, origin: Hashable | None = None) -> Shape:
        return Shape((), Tail(object() if origin is None else origin, 0, static))

    @staticmethod
    def rankless() -> Shape:
        return Shape((), Tail(object(), 0, False, rankless=True))

    @staticmethod
    def of(*sizes: int | None) -> Shape:
        return Shape(tuple([Dim.of(size) for size in sizes]))

    @property
    def rank(self) -> int | None:
        return None if self.tail else len(self.dims)

    @property
    def is_rankless(self) -> bool:
        return self.tail is not None and self.tail.rankless

    @property
    def static(self) -> bool | None:
        return all_static([dim.static for dim in self.dims] + ([self.tail.static] if self.tail else []))

    def dim(self, axis: int) -> Dim:
        dims, tail = self.dims, self.tail
        if tail is None:
            return dims[axis] if -len(dims) <= axis < len(dims) else Dim.unknown()
        if 0 <= axis < len(dims):
            return dims[axis]
        if axis == -1 and tail.last:
            return tail.last
        return Dim(Size.unknown((tail.origin, axis if axis < 0 else axis - len(dims) + tail.offset)), tail.static)

    def dim_like(self, other: Shape, axis: int) -> Dim:
        """The axis, given that this shape has the other's rank."""
        is_last = self.tail and axis >= len(self.dims) and axis + 1 == other.rank
        return self.dim(-1 if is_last else axis)

    def spliced(self, axis: int, removed: int, *inserted: Dim) -> Shape:
        """This shape with `removed` axes at `axis` replaced by `inserted`."""
        dims, tail = self.dims, self.tail
        if tail is None:
            axis += len(dims) + (1 - removed) if axis < 0 else 0
            if not 0 <= axis <= len(dims) - removed:
                return Shape.unknown()
        elif axis < 0:
            if axis == -1 and removed == len(inserted) == 1:
                return Shape(dims, Tail(tail.origin, tail.offset, tail.static, inserted[0], tail.rankless))
            if axis == -1 and (removed, len(inserted)) == (0, 1) and not tail.rankless:
                return Shape(dims, Tail(object(), 0, self.static or None, inserted[0]))
            return Shape.rankless() if tail.rankless else Shape.unknown(self.static or None)
        elif axis > HIGHEST_RANK:
            return Shape.unknown()
        elif (missing := axis + removed - len(dims)) > 0:
            dims = tuple([self.dim(index) for index in range(axis + removed)])
            last = tail.last and Dim.unknown()  # it may be the axis that changes
            tail = Tail(tail.origin, tail.offset + missing, tail.static, last, tail.rankless)
        return Shape((*dims[:axis], *inserted, *dims[axis + removed :]), tail)

    def with_dim(self, axis: int, dim: Dim) -> Shape:
        return self.spliced(axis, 1, dim)

    def without(self, axis: int) -> Shape:
        return self.spliced(axis, 1)

    def inserting(self, axis: int, dim: Dim) -> Shape:
        return self.spliced(axis, 0, dim)

    def made_static(self) -> Shape:
        """The shape as a graph sees it when it is given real data."""
        tail = self.tail and Tail(self.tail.origin, self.tail.offset, True)
        return Shape(tuple([Dim(dim.size, True) for dim in self.dims]), tail)

    def loosened(self) -> Shape:
        """The same sizes, which TensorFlow may or may not know while it traces."""
        tail = self.tail and Tail(self.tail.origin, self.tail.offset, None)
        return Shape(tuple([Dim(dim.size, None) for dim in self.dims]), tail)

    def axes_shared_with(self, other: Shape) -> list[int] | None:
        """The axes on which the two may differ, or None if they cannot be compared axis by axis."""
        mine, theirs = self.tail, other.tail
        if mine is None and theirs is None:
            return list(range(len(self.dims))) if len(self.dims) == len(other.dims) else None
        if mine and theirs and mine.origin == theirs.origin:
            if mine.offset - len(self.dims) != theirs.offset - len(other.dims):
                return None
            return [*range(max(len(self.dims), len(other.dims))), *([-1] if mine.last or theirs.last else [])]
        return None

    def axes_gained_by(self, other: Shape) -> int:
        """How many more axes the other shape is known to have; 0 if that is not known."""
        mine, theirs = self.tail, other.tail
        if mine and theirs and mine.origin == theirs.origin:
            return (len(other.dims) - theirs.offset) - (len(self.dims) - mine.offset)
        return 0 if mine or theirs else len(other.dims) - len(self.dims)


SCALAR = Shape(())
HIGHEST_RANK = 16


class OneShapeOf(Struct, eq=False):
    """Stands for the axes of two shapes that cannot be merged one by one."""

    first: Shape
    second: Shape


def alternative_shapes(shape: Shape, depth: int = 4) -> list[Shape]:
    origin = shape.tail.origin if shape.tail else None
    if type(origin) is OneShapeOf and depth and shape == Shape.unknown(origin=origin):
        return alternative_shapes(origin.first, depth - 1) + alternative_shapes(origin.second, depth - 1)
    return [shape]


def merge_shapes(left: Shape, right: Shape) -> Shape:
    """What holds for a value that has one shape or the other."""
    if left is right or left == right:
        return left
    axes = left.axes_shared_with(right)
    if axes is None:
        return Shape.unknown(origin=OneShapeOf(left, right))
    merged = left
    for axis in axes:
        a, b = left.dim(axis), right.dim(axis)
        if a != b:
            static = False if a.static is b.static is False else None
            merged = merged.with_dim(axis, Dim(a.size if a.size == b.size else Size.unknown(OneOf(a, b)), static))
    return merged


class Broadcast(Struct, eq=False):
    """Stands for the axes of two operands that cannot be compared. The result is no smaller than either."""

    operands: tuple[Shape, Shape]


class Larger(Struct, eq=False):
    """The same for one axis."""

    operands: tuple[Size, Size]


def broadcast(left: Shape, right: Shape) -> Shape:
    if right.rank == 0 or left == right:
        return left
    if left.rank == 0:
        return right
    if left.is_rankless or right.is_rankless:
        return Shape.rankless()
    if left.tail or right.tail:
        return Shape.unknown(left.static and right.static or None, Broadcast((left, right)))
    if len(left.dims) < len(right.dims):
        left, right = right, left
    extra = len(left.dims) - len(right.dims)
    return Shape(left.dims[:extra] + tuple(map(_broadcast_dim, left.dims[extra:], right.dims)))


def product_of_matrices(left: Shape, right: Shape) -> Shape | None:
    if right.rank == 2 and left.rank not in (0, 1):
        return left.with_dim(-1, right.dim(-1))
    if min(left.rank or 0, right.rank or 0) < 2:
        return None
    outer = broadcast(Shape(left.dims[:-2]), Shape(right.dims[:-2]))
    return Shape((*outer.dims, left.dim(-2), right.dim(-1)))


def _broadcast_dim(left: Dim, right: Dim) -> Dim:
    if left == right or right.value == 1:
        return left
    if left.value == 1 or right.value is not None:
        return right
    if left.value is not None:
        return left
    return Dim(Size.unknown(Larger((left.size, right.size))), left.static if left.static == right.static else None)
