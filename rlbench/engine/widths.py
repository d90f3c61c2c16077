"""Lets compiled code know a table's width, so that it unrolls its loops over actions."""

from typing import Any, TypeVar

from numba import types
from numba.extending import lower_builtin, type_callable

T = TypeVar("T")

Width = tuple[int, ...]  # as a length, which is part of a tuple's type; empty if not to be fixed


def width_of(table: Any) -> Width:
    """A fixed width runs an eighth faster, which repays a compile of its own only for grids."""
    return (0, 0, 0, 0) if table.shape[1] == 4 else ()


def with_width(tables: T, width: Width) -> T:
    """The same table, or tuple. Every two-dimensional array in it must have that width."""
    return tables


def _fixed(context: Any, builder: Any, kind: Any, value: Any, width: int) -> Any:
    if isinstance(kind, types.Array) and kind.ndim == 2 and width:
        table = context.make_array(kind)(context, builder, value)
        table.shape = builder.insert_value(table.shape, context.get_constant(types.intp, width), 1)
        return table._getvalue()
    if isinstance(kind, types.BaseAnonymousTuple):
        for i, member in enumerate(kind):
            item = _fixed(context, builder, member, builder.extract_value(value, i), width)
            value = builder.insert_value(value, item, i)
    return value


def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, width = signature.args
    context.nrt.incref(builder, kind, arguments[0])
    return _fixed(context, builder, kind, arguments[0], len(width))


type_callable(with_width)(lambda context: lambda tables, width: tables)
lower_builtin(with_width, types.Any, types.BaseTuple)(_lower)
