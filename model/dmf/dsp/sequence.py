"""Sequence detection behind decision feedback: the M- and T-algorithms, with a backward pass for soft bits.

It starts from a slicer's input and the decisions that were fed back to make it. A path that decides
otherwise owes the later symbols the difference in feedback. So the search costs nothing while one path
agrees with those decisions and no other is close. That path is never dropped, so a glitch cannot make the
result worse than it was.

Costs are in nats. Behind a least-squares filter the error is not white, since it holds some of the later
symbols. Taking |input|^2 / (symbol power + noise) off each symbol's cost allows for that exactly.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.feedback import BLOCK
from dmf.dsp.simd import LANES, load, multiply_add, spread, store
from dmf.dsp.slicer import Slicer, label_near

SURE_LLR = 16.0  # of a bit that no surviving path disputes: wrong about once in ten million
SAME_POINT = 1e-10  # a squared distance between decisions that is only rounding
_MERGING_COST = 1.0  # that the feedback of the older decisions, on which merged paths differ, may be worth
_LEAST_STEP_COST = 12.0  # of one wrong level, as at the FEC limit: a burst's errors are not all noise
_WORST_FITTED_NOISE = 1 / 6  # over the squared spacing: a closed eye. More is a glitch, not the filter's
_STATE_BITS = 60
_HASH_BITS, _HASH_FACTOR = 10, 0x9E3779B97F4A7C15
_NARROWING = 0.8  # of the margin, in each try to bring the paths down to the most allowed
_CHILDREN = 16  # of one path, at most, unless it is the only one
_NOTHING: Any = np.complex64(0)
_LONGEST_SECTION = 1024  # symbols, after which the best path is taken although others live on

# A node ends one or more paths at one symbol. Its other fields are those of the best.
_NODE = np.dtype(
    [
        ("state", np.int64),
        ("value", np.complex64),  # the slicer's input
        ("point", np.complex64),  # the decision
        ("cost", np.float32),
        ("parent", np.uint32),
        ("place", np.uint32),  # of that parent among the survivors
        ("paths", np.float32),  # the likelihood of all its paths, over the best one's
        ("share", np.float32),  # its posterior probability
        ("spare", np.int32),  # aligns the next node
    ]
)
_EDGE = np.dtype(
    [("parent", np.uint32), ("child", np.uint32), ("label", np.uint32), ("weight", np.float32)]
)  # the weight is first a cost, and then this edge's part of the child's `paths`


class Effort(NamedTuple):
    margin: float  # a path that costs this much more than the best is dropped
    most_paths: int


class Labelling(NamedTuple):
    """For each of the slicer's labels."""

    priors: FloatArray  # -ln of its probability, less the least of those
    bits: IntArray  # the label that the transmitter gives it
    power: float  # the symbols' mean


@numba.njit(cache=True, inline="always")
def sure_error(spacing: float, noise: float, margin: float) -> float:
    """The squared error below which every other point costs `margin` more. -1 if there is none."""
    radius = (spacing - margin * noise / spacing) / 2
    return radius * radius if radius > 0 else -1.0


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def detect(
    soft: ComplexArray,
    decided: ComplexArray,
    feedback: ComplexArray,
    slicer: Slicer,
    labelling: Labelling,
    effort: Effort,
    noises: FloatArray,
    peaks: FloatArray,
    told: ComplexArray,
    told_starts: IntArray,
    llrs: FloatArray,
    is_doubtful: np.ndarray,
) -> bool:
    """Make `decided` the likeliest sequence, and `soft` what feeding that back gives. Both are (count,).

    `feedback` is as in `dsp.feedback`. For each BLOCK, `noises` holds the noise power and `peaks` the largest
    squared error. The symbols `told` were sent from each of the rising `told_starts`. Zeros stay so.
    Unless `llrs` is empty it is (count, bits), and gets ln(P(0) / P(1)) on the rows that are marked in
    `is_doubtful`. Returns whether other paths were still alive at the end.
    """
    points, _, cells, cells_per_unit, neighbours, gaps = slicer
    points = points.astype(np.complex64)
    margin, most, priors = np.float32(effort.margin), effort.most_paths, labelling.priors
    spacing, reach, lags = gaps[:, 1].min(), margin + priors.max(), feedback.shape[1]
    width = -(-2 * lags // LANES) * LANES  # floats of feedback that a path owes
    stride = width + LANES  # zeros follow, which move up as it is paid
    taps = np.zeros((2, width // 2), np.complex64)
    taps[:, :lags] = feedback
    tap_axes, owed = taps.view(np.float32), np.zeros(2 * most * stride, np.float32)
    widest = max(most * min(len(points), _CHILDREN), len(points))
    room = min(len(soft), _LONGEST_SECTION) * most + 2 * widest + 1
    nodes, edges = np.empty(room, _NODE), np.empty(room, _EDGE)
    ends = np.zeros(min(len(soft), _LONGEST_SECTION) + 1, np.int32)  # of each symbol's edges
    by_hash = np.zeros(1 << _HASH_BITS, np.uint32)
    alive, nearest = np.zeros(most, np.uint32), np.empty(most, np.uint16)
    values, misses, bases = (
        np.empty(most, np.complex64),
        np.empty(most, np.float32),
        np.empty(most, np.float32),
    )

    _plant(nodes, 0)
    k = section = frame = here = steady_from = old_path = 0
    count, node_count, edge_count, block, mask, was_open = 1, 1, 0, -1, 0, False
    sure = inverse = per_power = np.float32(0)
    while k < len(soft):
        while frame < len(told_starts) and k >= told_starts[frame] + len(told):
            frame += 1
        is_told = frame < len(told_starts) and k >= told_starts[frame]
        if k // BLOCK != block:
            block, mask = k // BLOCK, -1
            sure, inverse = (
                np.float32(sure_error(spacing, noises[block], reach)),
                np.float32(1) / noises[block],
            )
            fitted_noise = min(noises[block], spacing * spacing * _WORST_FITTED_NOISE)
            per_power = np.float32(inverse * fitted_noise / (labelling.power + fitted_noise))
        if k == section and k >= steady_from:
            stop = min((block + 1) * BLOCK, len(soft))
            k = stop if peaks[block] < sure else k
            while k < stop and (_square(soft[k] - decided[k]) < sure or soft[k] == 0):
                k += 1
            if k > section:
                section = k
                continue
        if mask < 0:
            mask = _state_mask(feedback, max(spacing * spacing * inverse, _LEAST_STEP_COST), len(points))

        given = told[k - told_starts[frame]] if is_told and soft[k] else _NOTHING
        is_told, best = is_told or soft[k] == 0, np.float32(1e30)
        for place in range(count):
            at = here + place * stride
            value = soft[k] - complex(owed[at], owed[at + 1])
            label = label_near(cells, cells_per_unit, given if is_told else value)
            miss = _square(value - (given if is_told else points[label]))
            values[place], nearest[place], misses[place] = value, label, miss
            bases[place] = nodes[alive[place]].cost - _square(value) * per_power
            best = min(best, bases[place] + miss * inverse + priors[label])

        first_node, first_edge, old_edge = node_count, edge_count, -1
        for place in range(count):
            near, value, base = nearest[place], values[place], bases[place] - best
            distance, is_owed = math.sqrt(misses[place]), alive[place] == old_path and not is_told
            for rank in range(1 if is_told else len(points) if count == 1 else min(len(points), _CHILDREN)):
                least = max(gaps[near, rank] - distance, np.float32(0))
                if base + least * least * inverse > margin and not is_owed:
                    break
                label, edge = neighbours[near, rank], edges[np.uint64(edge_count)]
                miss = misses[place] if is_told else _square(value - points[label])
                edge.parent, edge.label, edge.weight = place, label, base + miss * inverse + priors[label]
                is_old = is_owed and _square(points[label] - decided[k]) < SAME_POINT
                is_owed, old_edge = is_owed and not is_old, edge_count if is_old else old_edge
                edge_count += (edge.weight <= margin) | is_old  # with no branch, which would be mispredicted
        for number in range(first_edge, edge_count):
            edge = edges[np.uint64(number)]
            place, parent = edge.parent, alive[edge.parent]
            key = (nodes[parent].state * len(points) + edge.label) & mask
            slot = np.uint64(key) * np.uint64(_HASH_FACTOR) >> np.uint64(64 - _HASH_BITS)
            rival = by_hash[slot]
            is_new = (rival < first_node) | (rival >= node_count) | (nodes[rival].state != key)
            by_hash[slot] = edge.child = np.uint32(node_count if is_new else rival)
            edge.parent, node, node_count = parent, nodes[edge.child], node_count + is_new
            if is_new or edge.weight < node.cost:
                node.state, node.value, node.cost, node.parent = key, values[place], edge.weight, parent
                node.place, node.point, node.paths, node.share = place, points[edge.label], 0, 0
                node.point = given if is_told else node.point
        old_child = edges[old_edge].child if old_edge >= 0 else 0
        if len(llrs):
            _weigh(nodes, edges, first_edge, edge_count, nodes[alive[0]].paths)
        ends[k - section + 1] = edge_count

        is_cut = k + 1 == len(soft) or k + 1 - section == _LONGEST_SECTION or edge_count + 2 * widest > room
        count = _survivors(nodes, first_node, node_count, margin, 1 if is_cut else most, old_child, alive)
        old_path = alive[0] if not old_child or count == 1 else old_child
        there = most * stride - here
        for place in range(count):
            node = nodes[alive[place]]
            change = node.point - decided[k]
            steady_from = k + lags + 1 if _square(change) > SAME_POINT else steady_from
            for at in range(0, width, LANES):
                later = load(owed, here + node.place * stride + at + 2)
                later = multiply_add(spread(change.real), load(tap_axes, at), later)
                later = multiply_add(spread(change.imag), load(tap_axes, width + at), later)
                store(owed, there + place * stride + at, later)
        here, k, was_open = there, k + 1, node_count - first_node > 1
        if count == 1:
            if len(llrs) and edge_count > k - section:
                _soften(
                    nodes,
                    edges,
                    ends[: k - section + 1],
                    first_node,
                    node_count,
                    labelling.bits,
                    llrs[section:],
                    is_doubtful[section:],
                )
            last = alive[0]
            for row in range(k - 1, section - 1, -1):
                node = nodes[last]
                soft[row], decided[row], last = node.value if soft[row] else 0, node.point, node.parent
            _plant(nodes, nodes[alive[0]].state)
            section, node_count, edge_count, alive[0], old_path = k, 1, 0, 0, 0
    return was_open


@numba.njit(inline="always")
def _square(value: complex) -> np.float32:
    return np.float32(value.real * value.real + value.imag * value.imag)


@numba.njit(inline="always")
def _plant(nodes: np.ndarray, state: int) -> None:
    root = nodes[0]
    root.state, root.cost, root.paths, root.share = state, 0, 1, 0


@numba.njit(inline="always")
def _state_mask(feedback: ComplexArray, step_cost: float, order: int) -> int:
    """Paths merge once they agree on every decision whose feedback matters beside the noise."""
    memory, tail = feedback.shape[1], np.float32(0)
    while memory:
        tail += (_square(feedback[0, memory - 1]) + _square(feedback[1, memory - 1])) * np.float32(0.5)
        if tail * step_cost > _MERGING_COST:
            break
        memory -= 1
    return (1 << min(memory * round(math.log2(order)), _STATE_BITS)) - 1


@numba.njit(inline="always")
def _survivors(
    nodes: np.ndarray, first: int, stop: int, margin: Any, most: int, kept: int, alive: IntArray
) -> int:
    """List the best few of those nodes in `alive`, the very best first, and then `kept` unless it is 0."""
    best = first
    for node in range(first + 1, stop):
        best = node if nodes[node].cost < nodes[best].cost else best
    alive[0], count, within = best, 1, stop - first
    if within == 1 or most == 1:
        return 1
    if kept and kept != best:
        alive[1], count = kept, 2
    while within > most and margin > 1e-3:
        margin, within = margin * _NARROWING, 0
        for node in range(first, stop):
            within += nodes[node].cost <= margin
    for node in range(first, stop):
        if nodes[node].cost <= margin and node != best and node != kept and count < most:
            alive[count], count = node, count + 1
    return count


@numba.njit(inline="always")
def _weigh(nodes: np.ndarray, edges: np.ndarray, first: int, stop: int, scale: float) -> None:
    """The forward recursion of BCJR, relative to each node's best path."""
    for number in range(first, stop):
        edge = edges[number]
        excess, weight = edge.weight - nodes[edge.child].cost, nodes[edge.parent].paths / scale
        edge.weight = weight * math.exp(-excess) if excess > 0 else weight
        nodes[edge.child].paths += edge.weight


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _soften(
    nodes: np.ndarray,
    edges: np.ndarray,
    ends: IntArray,
    first_leaf: int,
    node_count: int,
    bit_labels: IntArray,
    llrs: FloatArray,
    is_doubtful: np.ndarray,
) -> None:
    """The backward recursion: each node hands its probability back along its edges."""
    bits, least = llrs.shape[1], np.float32(math.exp(-SURE_LLR))
    for leaf in range(first_leaf, node_count):
        nodes[leaf].share = nodes[leaf].paths * math.exp(-nodes[leaf].cost)
    for k in range(len(ends) - 2, -1, -1):
        label, disputed = -1, 0
        for number in range(ends[k], ends[k + 1]):
            edge = edges[number]
            edge.weight *= nodes[edge.child].share / nodes[edge.child].paths
            if edge.weight > 0:
                nodes[edge.parent].share += edge.weight
                label = bit_labels[edge.label] if label < 0 else label
                disputed |= label ^ bit_labels[edge.label]
        if not disputed:
            continue
        is_doubtful[k] = True
        for bit in range(bits):
            place = bits - 1 - bit
            llr = -SURE_LLR if label >> place & 1 else SURE_LLR
            if disputed >> place & 1:
                zeros = ones = np.float32(0)
                for number in range(ends[k], ends[k + 1]):
                    is_one = np.float32(bit_labels[edges[number].label] >> place & 1)
                    ones += is_one * edges[number].weight
                    zeros += (1 - is_one) * edges[number].weight
                llr = math.log(max(zeros, least * ones) / max(ones, least * zeros))
            llrs[k, bit] = llr
