"""Makes a computed negative index an error, where Python would count from the end.

`V[s - 1]` with s = 0 is a mistake that would otherwise give a wrong value in silence. An index that
is written with a leading minus, as in `states[-1]` or `rewards[-k]`, is left alone.
"""

import ast
import copy
import dis
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from rlbench.compiling import INLINED

GUARD = "_rlbench_forward"  # the name under which rewritten code finds `forward`

_WHOLE, _SEQUENCES = (int, np.signedinteger), (np.ndarray, list, tuple, np.flatiter)
_WRAPS = "a computed index is negative, and would count from the end"


def forward(container: Any, index: Any, is_alone: bool) -> Any:
    """The index, once checked. It `is_alone` unless it is one of several, as in `Q[s, a]`."""
    if isinstance(index, _WHOLE):
        if index < 0 and isinstance(container, _SEQUENCES):
            raise IndexError(_WRAPS)
    elif isinstance(index, np.ndarray) and index.dtype.kind == "i" and (index < 0).any():
        raise IndexError(_WRAPS)
    return index


@overload(forward, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_forward(container: Any, index: Any, is_alone: Any) -> Callable[..., Any]:
    def one(container: Any, index: Any, is_alone: bool) -> Any:
        # numba's own checks miss `Q.flat[i]`, and a lambda that is passed on.
        if index < 0 or (is_alone and index >= len(container)):
            raise IndexError("an index is out of range")
        return index

    def several(container: Any, index: Any, is_alone: bool) -> Any:
        for i in index.flat:
            if i < 0:
                raise IndexError(_WRAPS)
        return index

    lists = types.List | types.ListType | types.BaseTuple
    if isinstance(container, types.Array | types.NumpyFlatType | lists):
        if isinstance(index, types.Integer):
            return one
        if isinstance(index, types.Array) and isinstance(index.dtype, types.Integer):
            return several
    return lambda container, index, is_alone: index


class _Rewriter(ast.NodeTransformer):
    """Turns `x[i]` into `x[forward(x, i, True)]`."""

    def __init__(self) -> None:
        self.from_the_end: set[str] = set()  # counters of loops such as range(-1, -T - 1, -1)
        self.dictionaries: set[str] = set()  # numba cannot pass on one that is still empty

    def is_deliberate(self, index: ast.expr) -> bool:
        if isinstance(index, ast.BinOp):
            return self.is_deliberate(index.left)
        if isinstance(index, ast.Name):
            return index.id in self.from_the_end
        return isinstance(index, ast.UnaryOp)

    def visit_For(self, node: ast.For) -> ast.AST:
        outer = self.from_the_end
        match node:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range"), [start, _, *_])):
                self.from_the_end = outer | {counter} if self.is_deliberate(start) else outer
        self.generic_visit(node)
        self.from_the_end = outer
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        names, values = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
        for pair in zip(names, values, strict=False):
            match pair:
                case ast.Name(name), ast.Dict() | ast.Call(ast.Name("dict")):
                    self.dictionaries.add(name)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        container = copy.deepcopy(node.value)
        self.generic_visit(node)
        # The container is evaluated twice, which must have no effect.
        effects = (ast.Call, ast.NamedExpr, ast.comprehension, ast.Lambda, ast.Yield, ast.Await)
        if any(isinstance(part, effects) for part in ast.walk(container)):
            return node
        if isinstance(container, ast.Name) and container.id in self.dictionaries:
            return node

        def guarded(index: ast.expr) -> ast.expr:
            is_fixed = isinstance(index, ast.Slice | ast.Constant | ast.Starred)
            if is_fixed or self.is_deliberate(index):
                return index
            is_alone = ast.Constant(index is node.slice)
            call = ast.Call(ast.Name(GUARD, ast.Load()), [container, index, is_alone], [])
            return ast.copy_location(call, index)

        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [guarded(index) for index in node.slice.elts]
        else:
            node.slice = guarded(node.slice)
        return node


def within(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from within(constant)


def _meaning(code: CodeType) -> list[tuple[str, Any]]:
    """The instructions, less what depends on whether a notebook compiled them cell by cell."""
    return [
        (
            step.opname.replace("METHOD", "ATTR"),
            None
            if step.opcode in dis.hasjrel or isinstance(step.argval, CodeType)
            else step.argval,
        )
        for part in within(code)
        for step in dis.get_instructions(part)
        if step.opname not in ("PUSH_NULL", "EXTENDED_ARG")
    ]


@lru_cache(maxsize=32)
def _versions(source: str, file: str) -> list[tuple[CodeType, CodeType]]:
    """Each function in the source, as it is and rewritten."""
    try:
        tree = ast.parse(source)
        plain = compile(tree, file, "exec", dont_inherit=True)
    except SyntaxError:
        return []
    tree = ast.fix_missing_locations(_Rewriter().visit(tree))
    rewritten = compile(tree, file, "exec", dont_inherit=True)
    return list(zip(within(plain), within(rewritten), strict=False))


def with_guards(code: CodeType, source: str) -> CodeType:
    """The code rewritten, or as it is if it did not come from this source."""
    for plain, rewritten in _versions(source, code.co_filename):
        is_here = plain.co_firstlineno == rewritten.co_firstlineno == code.co_firstlineno
        if is_here and _meaning(plain) == _meaning(code):
            return rewritten
    return code
