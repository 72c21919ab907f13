"""Reach memory by address from compiled code. Importing this loads Numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

at: Any = np.uint64  # a signed index is checked for being negative, which stops vectors


def _pointer_to(element: Any) -> Any:
    """Arrays go in by address, since a tuple of them would compile anew for each length."""

    @intrinsic
    def convert(context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(address), generate

    return convert


floats_at, integers_at = _pointer_to(types.float64), _pointer_to(types.intp)
bytes_at, shorts_at = _pointer_to(types.uint8), _pointer_to(types.uint16)


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start to load memory, so that it arrives while the rows before it are added up."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(fetch, [builder.inttoptr(arguments[0], pointer), whole(0), whole(2), whole(1)])

    return types.none(address), generate


@intrinsic
def call_at(context: Any, address: Any, arguments: Any) -> Any:
    """Call a function of whole numbers that `compile_callback` made."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [builder.extract_value(values[1], k) for k in range(len(arguments))]
        kind = ir.FunctionType(ir.VoidType(), [own.type for own in given])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.none(address, arguments), generate
