"""The compiled inner loop of the collapsed Gibbs sampler.

No library samples several modalities into one mixture, and tomotopy takes twice as long on a single
modality.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from earmark.library.topics.dirichlet import Counts

LANES = 16  # arrays over topics are padded to a multiple of this, with zero weight


@intrinsic  # type: ignore[untyped-decorator]
def _sample_topic(_: Any, left: Any, right: Any, offset: Any, uniform: Any, scratch: Any) -> Any:
    """Draw k in proportion to `left[k] * (right[k] + offset)`, without a branch.

    The weights are read as rows of LANES: one running sum picks the column, another the row.
    It is written in LLVM vector IR because numba compiles the same loops to scalar code, which
    takes twice as long. LLVM splits the vectors to suit the processor.
    """
    index = ir.IntType(32)
    floats, indices = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(index, LANES)
    zeros, lanes = ir.Constant(floats, [0.0] * LANES), list(range(LANES))

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lefts, rights, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 4)
        )

        def get_row_pointer(array: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, floats.as_pointer()), [number])

        def select_lanes(vector: Any, lane_indices: list[int]) -> Any:  # lane LANES is a zero
            return builder.shuffle_vector(vector, zeros, ir.Constant(indices, lane_indices))

        def shift_lanes(vector: Any, distance: int) -> Any:
            return select_lanes(vector, [LANES] * distance + lanes[:-distance])

        def broadcast_scalar(number: Any) -> Any:
            return select_lanes(builder.insert_element(zeros, number, index(0)), [0] * LANES)

        rows = builder.udiv(lefts.nitems, lefts.nitems.type(LANES))
        columns = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, rows) as loop:
            a, b = (
                builder.load(get_row_pointer(array, loop.index), align=4)
                for array in (lefts, rights)
            )
            weights = builder.fmul(a, builder.fadd(b, broadcast_scalar(arguments[2])))
            builder.store(builder.fadd(builder.load(columns), weights), columns)
            builder.store(builder.load(columns), get_row_pointer(sums, loop.index), align=4)

        cumulative = builder.load(columns)
        for distance in (1, 2, 4, 8):
            cumulative = builder.fadd(cumulative, shift_lanes(cumulative, distance))
        target = builder.fmul(
            select_lanes(cumulative, [LANES - 1] * LANES), broadcast_scalar(arguments[3])
        )
        below_target = builder.bitcast(
            builder.fcmp_ordered("<", cumulative, target), ir.IntType(LANES)
        )

        # Find the row for all columns in parallel, to avoid a dependency on the chosen column.
        remainder = builder.fsub(target, shift_lanes(cumulative, 1))
        topic_indices = cgutils.alloca_once_value(builder, ir.Constant(indices, lanes))
        with cgutils.for_range(builder, builder.sub(rows, rows.type(1))) as loop:
            is_below = builder.fcmp_ordered(
                "<", builder.load(get_row_pointer(sums, loop.index), align=4), remainder
            )
            next_row = builder.add(
                builder.load(topic_indices), ir.Constant(indices, [LANES] * LANES)
            )
            builder.store(
                builder.select(is_below, next_row, builder.load(topic_indices)), topic_indices
            )
        return builder.extract_element(builder.load(topic_indices), builder.ctpop(below_target))

    return types.uint32(left, right, types.float32, types.float32, scratch), generate_code


# Without `_nrt=False`, taking a row of `word_counts` costs two atomic reference counts per token.
@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", _nrt=False)  # type: ignore[untyped-decorator]
def sweep(
    starts: NDArray[np.uint64],
    words: NDArray[np.uint32],
    topics: NDArray[np.uint16],
    uniforms: Counts,
    track_counts: Counts,
    word_counts: Counts,
    word_totals: NDArray[np.float64],
    alpha: Counts,
    beta: np.float32,
    track_step: np.float32,
    word_step: np.float32,
    scratch: Counts,
) -> None:
    """Redraw the topic of every token of one modality, updating the counts in place.

    P(z) is proportional to (n_sz + alpha_z)(n_zw + beta)/(n_z + V beta), without the token.
    Track s owns tokens `starts[s]` to `starts[s + 1]`, and `word_totals` is n_z + V beta.
    A step is 1, or 0 to freeze that side's counts for a fold-in.
    """
    factor, sums = scratch[0], scratch[1]
    for track in range(len(starts) - 1):
        if starts[track] == starts[track + 1]:
            continue
        track_row = track_counts[track]
        for topic in range(len(alpha)):
            factor[topic] = (track_row[topic] + alpha[topic]) / word_totals[topic]
        for token in range(starts[track], starts[track + 1]):
            word, old = word_counts[words[token]], topics[token]
            old_factor = (track_row[old] - track_step + alpha[old]) / np.float32(
                word_totals[old] - word_step
            )
            keep_weight, change_weight = old_factor * (word[old] - word_step + beta), np.float32(0)
            for topic in range(len(alpha)):
                is_other = np.float32(np.int32(topic) != np.int32(old))  # a product vectorises
                change_weight += is_other * factor[topic] * (word[topic] + beta)
            # Most tokens keep their topic, and then no search or write is needed.
            excess = uniforms[token] * (keep_weight + change_weight) - keep_weight
            if excess < 0:
                continue
            factor[old] = 0
            new = _sample_topic(
                factor, word, beta, min(excess / change_weight, np.float32(1)), sums
            )
            if alpha[new] == 0:  # rounding selects the padding about once in ten million draws
                new = old
            factor[old] = old_factor
            track_row[old] -= track_step
            word_totals[old] -= word_step
            word[old] -= word_step
            track_row[new] += track_step
            word_totals[new] += word_step
            word[new] += word_step
            factor[new] = (track_row[new] + alpha[new]) / np.float32(word_totals[new])
            topics[token] = new
