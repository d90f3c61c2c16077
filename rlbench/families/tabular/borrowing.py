"""Takes reference counting out of compiled loops, where it would cost ten times the work itself.

Numba counts references to every array that a function passes on, atomically. It drops the counting
of arrays that it can see have no owner. Unlike switching its runtime off, this leaves algorithms
free to allocate.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def borrowed[T](value: T) -> T:
    """The same arrays, also inside tuples, without an owner. The caller must keep them alive."""
    return value


def _disowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        for i, member in enumerate(kind):
            item = _disowned(context, builder, member, builder.extract_value(value, i))
            value = builder.insert_value(value, item, i)
    else:
        context.nrt.incref(builder, kind, value)  # such as text, which stays counted
    return value


def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _disowned(context, builder, signature.args[0], arguments[0])


type_callable(borrowed)(lambda context: lambda value: value)
lower_builtin(borrowed, types.Any)(_lower)


def local_record[T](record: T) -> T:
    """In compiled code, a blank one like it on the stack, whose fields can stay in registers."""
    return record


def _lower_record(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    words = context.get_value_type(types.int64)
    room = cgutils.alloca_once(builder, words, size=signature.args[0].size // 8)
    return builder.bitcast(room, arguments[0].type)


type_callable(local_record)(lambda context: lambda record: record)
lower_builtin(local_record, types.Record)(_lower_record)
