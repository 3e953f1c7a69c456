"""Keep a large society's work within the processor's cache, so that its time grows in step with its size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

BLOCK = 4096


def in_blocks(work: Callable[[slice], tuple[np.ndarray, ...]], count: int) -> tuple[np.ndarray, ...]:
    """`work` on all `count` rows, a block at a time, for work in which rows do not affect each other."""
    if count <= BLOCK:
        return work(slice(None))
    parts = [work(slice(start, start + BLOCK)) for start in range(0, count, BLOCK)]
    return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In compiled code, start to fetch the item at a flat index. It is only a hint, so any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        )
        # For reading, to be kept in every level of the cache, as data.
        builder.call(
            hint, [builder.bitcast(builder.gep(data, [arguments[1]]), pointer), number(0), number(3), number(1)]
        )

    return types.void(array, types.intp), emit
