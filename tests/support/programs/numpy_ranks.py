"""Run as each rank: shunter.collective against NumPy's own arithmetic."""

import functools
import gc

import ml_dtypes
import numpy as np
import pytest
from shunter.collective import Group

FOLDS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
FLOATS = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int32, np.int64, np.int8, np.uint8]


def plain(inputs, op):
    dtype = inputs[0].dtype
    if dtype in INTEGERS and op == "average":
        return np.trunc(np.sum(inputs, axis=0, dtype=np.int64) / len(inputs)).astype(dtype)
    wide = [array.astype(np.float32) if dtype.itemsize == 2 else array for array in inputs]
    total = functools.reduce(FOLDS.get(op, np.add), wide)
    return (total / len(inputs) if op == "average" else total).astype(dtype)


def check_arithmetic(group):
    random = np.random.default_rng(1)
    pending = []
    for dtype in FLOATS + INTEGERS:
        for op in [*FOLDS, "average"]:
            for count in (0, 1, 1001, 100_003):
                scale = 1 if dtype in FLOATS else 30
                inputs = list(np.abs(random.normal(size=(group.size, count)) * scale).astype(dtype))
                expected = plain(inputs, op)
                pending.append((group.start_allreduce(inputs[group.rank], op), expected, op))
    for request, expected, op in pending:
        assert request.wait().tobytes() == expected.tobytes(), (expected.dtype, expected.size, op)
        assert request.done()


def check_layouts(group):
    table = np.arange(60_000.0).reshape(200, 300)
    own = np.asfortranarray(table) if group.rank == 0 else table.copy()
    assert group.allreduce(own) is own
    assert (own == table * group.size).all()

    own = table.copy()
    group.allreduce(own[:, ::2])
    assert (own[:, ::2] == table[:, ::2] * group.size).all()
    assert (own[:, 1::2] == table[:, 1::2]).all()

    table.flags.writeable = False
    assert (group.allreduce(table, out=np.empty_like(table)) == table * group.size).all()
    assert group.allreduce(np.array(2.0)) == 2 * group.size
    unaligned = np.frombuffer(bytearray(80_001), np.float64, offset=1)
    unaligned[:] = 1
    assert (group.allreduce(unaligned) == group.size).all()

    # Nothing else holds this array while the library writes to it.
    group.start_allreduce(np.ones(5_000_000))
    gc.collect()
    group.barrier()


def check_blocks(group):
    rows = np.arange(group.size * 30_000.0).reshape(group.size, 100, 300)
    assert (group.allgather(rows[group.rank, :, ::2]) == rows[:, :, ::2]).all()
    assert (group.reduce_scatter(rows) == rows[group.rank] * group.size).all()
    assert group.reduce_scatter(np.arange(group.size), "max") == group.rank


def check_refusals(group):
    values = np.ones(8)
    refusals = [
        (lambda: group.allreduce([1.0]), TypeError, "Pass a numpy.ndarray"),
        (lambda: group.allreduce(values, "mean"), ValueError, "sum, average, product"),
        (lambda: group.allreduce(values.astype(bool)), TypeError, "dtype is bool"),
        (lambda: group.allreduce(values.astype(">f4")), TypeError, "dtype is >f4"),
        (lambda: group.allreduce(values, out=np.ones(9)), ValueError, r"must be float64\(8,\)"),
        (lambda: group.allreduce(np.broadcast_to(1.0, 3)), ValueError, "read-only"),
        (lambda: group.allreduce(values[1:], out=values[:-1]), ValueError, "overlap"),
        (lambda: group.reduce_scatter(values), ValueError, f"must start with {group.size}"),
    ]
    for call, kind, message in refusals:
        with pytest.raises(kind, match=message):
            call()
    assert (group.allreduce(values) == group.size).all()


# Twice, since a program may form one group after another on the same port.
with Group() as first:
    check_arithmetic(first)
with Group() as second:
    check_layouts(second)
    check_blocks(second)
    check_refusals(second)
