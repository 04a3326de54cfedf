"""Match lengths in linear time, through a suffix automaton (Blumer et al., 1985)."""

import numba
import numpy as np
from numpy.typing import NDArray

# Column indices of edges and nodes. Each record is one row, so a visit costs one cache miss.
_SOURCE, _SYMBOL, _TARGET, _SIBLING = range(4)
_MAX_LENGTH, _SUFFIX_LINK, _FIRST_END, _LAST_EDGE = range(4)

_Rows = NDArray[np.int32]


def match_with_automaton(symbols: NDArray[np.intp]) -> NDArray[np.intp]:
    count = len(symbols)
    # The automaton has fewer than 2n nodes and 3n edges; the edges form a hash table.
    nodes = np.full((2 * count + 1, 4), -1, np.int32)
    edges = np.full((1 << (4 * count).bit_length(), 4), -1, np.int32)
    lengths = np.empty(count, np.intp)
    _build_automaton(symbols, nodes, edges)
    _fill_match_lengths(symbols, nodes, edges, lengths)
    return lengths


# Explicit signatures compile the helpers once, not for each integer width.
@numba.njit("i8(i4[:, ::1], i8, i8)", cache=True)  # type: ignore[untyped-decorator]
def _find_edge_row(edges: _Rows, node: int, symbol: int) -> int:
    """Return the row that holds this edge, or the free row where it belongs."""
    mask = len(edges) - 1
    row = (2 * node + symbol + (symbol >> 1) * 0x9E3779B2) & mask  # neighbours share a cache line
    stride = 1
    while edges[row, _SOURCE] >= 0 and (
        edges[row, _SOURCE] != node or edges[row, _SYMBOL] != symbol
    ):
        row = (row + stride) & mask
        stride += 0x2545F492  # stays odd; large steps avoid clustering
    return row


@numba.njit("void(i4[:, ::1], i4[:, ::1], i8, i8, i8, i8)", cache=True)  # type: ignore[untyped-decorator]
def _add_edge(nodes: _Rows, edges: _Rows, row: int, node: int, symbol: int, target: int) -> None:
    edges[row, _SOURCE] = node
    edges[row, _SYMBOL] = symbol
    edges[row, _TARGET] = target
    edges[row, _SIBLING] = nodes[node, _LAST_EDGE]
    nodes[node, _LAST_EDGE] = row


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _build_automaton(symbols: NDArray[np.intp], nodes: _Rows, edges: _Rows) -> None:
    nodes[0, _MAX_LENGTH] = 0
    last, node_count = 0, 1
    for position in range(len(symbols)):
        symbol = symbols[position]
        node, last = last, node_count
        node_count += 1
        nodes[last, _MAX_LENGTH] = position + 1
        nodes[last, _SUFFIX_LINK] = 0
        nodes[last, _FIRST_END] = position
        row = 0
        while node >= 0:
            row = _find_edge_row(edges, node, symbol)
            if edges[row, _SOURCE] >= 0:
                break
            _add_edge(nodes, edges, row, node, symbol, last)
            node = nodes[node, _SUFFIX_LINK]
        if node < 0:
            continue
        target = edges[row, _TARGET]
        if nodes[target, _MAX_LENGTH] == nodes[node, _MAX_LENGTH] + 1:
            nodes[last, _SUFFIX_LINK] = target
            continue
        clone = node_count
        node_count += 1
        nodes[clone, _MAX_LENGTH] = nodes[node, _MAX_LENGTH] + 1
        nodes[clone, _SUFFIX_LINK] = nodes[target, _SUFFIX_LINK]
        nodes[clone, _FIRST_END] = nodes[target, _FIRST_END]
        edge = nodes[target, _LAST_EDGE]
        while edge >= 0:
            label = edges[edge, _SYMBOL]
            _add_edge(
                nodes,
                edges,
                _find_edge_row(edges, clone, label),
                clone,
                label,
                edges[edge, _TARGET],
            )
            edge = edges[edge, _SIBLING]
        while node >= 0:
            row = _find_edge_row(edges, node, symbol)
            if edges[row, _TARGET] != target:
                break
            edges[row, _TARGET] = clone
            node = nodes[node, _SUFFIX_LINK]
        nodes[target, _SUFFIX_LINK] = nodes[last, _SUFFIX_LINK] = clone


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _fill_match_lengths(
    symbols: NDArray[np.intp], nodes: _Rows, edges: _Rows, out: NDArray[np.intp]
) -> None:
    """Slide a match along the sequence: each step drops its first symbol and extends its end."""
    node = length = 0
    for start in range(len(symbols)):
        while start + length < len(symbols):
            next_node = edges[_find_edge_row(edges, node, symbols[start + length]), _TARGET]
            if nodes[next_node, _FIRST_END] >= start:
                break
            node = next_node
            length += 1
        out[start] = length + 1
        if length:
            length -= 1
            if length == nodes[nodes[node, _SUFFIX_LINK], _MAX_LENGTH]:
                node = nodes[node, _SUFFIX_LINK]
