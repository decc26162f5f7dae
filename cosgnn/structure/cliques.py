"""Maximal cliques through each node: Bron-Kerbosch with pivots, on bit sets.

Each clique is found from its earliest node in the degeneracy order (Eppstein et al. 2010), so a
search has no more candidates than that node's core number.
"""

from typing import NamedTuple

import numpy as np

from cosgnn.jit import helper, kernel
from cosgnn.structure.adjacency import Flag, GraphSlice, Indices, Words, scratch
from cosgnn.structure.cores import Cores
from cosgnn.structure.intrinsics import count_bits, is_set, lowest_bit

WORK_LIMIT = 3_000_000_000
"""The steps that one graph's search may take; a step is about one operation on 64 bits."""

_STEPS_PER_BRANCH = 16
_STEPS_PER_NODE = 3


class Cliques(NamedTuple):
    size: Words
    """The size of the largest clique through each node."""
    number: Words
    """The number of maximal cliques through each node."""


class TooManyCliques(Exception):
    def __init__(self, graph: int) -> None:
        self.graph = graph


def count_cliques(
    adjacency: GraphSlice, later: GraphSlice, cores: Cores, support: Indices, stop: Flag
) -> Cliques:
    """Raises `TooManyCliques` for the first graph that takes more than `WORK_LIMIT` steps."""
    if not support.any():
        # Without triangles, as in most molecules, the cliques are the edges and isolated nodes.
        degrees = adjacency.degrees.astype(np.int64)
        return Cliques(np.minimum(degrees, 1) + 1, np.maximum(degrees, 1))
    nodes = len(adjacency.edge_ptr) - 1
    cliques = Cliques(*np.zeros((2, nodes), np.int64))
    degree = int(adjacency.degrees.max(initial=0))
    depth = int(cores.number.max(initial=0)) + 2
    wide, narrow = degree // 64 + 1, depth // 64 + 1
    rows = np.zeros(depth * wide + degree * narrow, np.int64)
    sets = np.zeros(depth * (wide + 2 * narrow), np.int64)
    refused = _count(
        *adjacency, *later[1:], cores.rank, support, *scratch(3, nodes), rows, sets,
        *np.zeros((3, depth), np.int64), *cliques, WORK_LIMIT, stop,
    )  # fmt: skip
    if refused >= 0:
        raise TooManyCliques(refused)
    return cliques


@kernel
def _count(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    later_ptr: Indices,
    later: Indices,
    rank: Indices,
    support: Indices,
    local: Indices,
    members: Indices,
    clique: Indices,
    rows: Words,
    sets: Words,
    held: Words,
    found: Words,
    largest: Words,
    size: Words,
    number: Words,
    limit: int,
    stop: Flag,
) -> int:
    """Return the first graph that passes the limit, or -1."""
    for graph in range(len(node_ptr) - 1):
        allowance = limit
        for root in range(node_ptr[graph], node_ptr[graph + 1]):
            start, end = np.int64(edge_ptr[root]), np.int64(edge_ptr[root + 1])
            # An isolated node, and an edge on no triangle, is a maximal clique by itself.
            alone, covered = np.int64(start == end), False
            for edge in range(start, end):
                alone += support[edge] == 0
                covered |= (support[edge] == end - start - 1) & (
                    rank[neighbours[edge]] < rank[root]
                )
            number[root] += alone
            size[root] = max(size[root], 1 + (start < end))
            candidates = np.int64(later_ptr[root + 1]) - later_ptr[root]
            # No clique starts here if an earlier node is adjacent to all of the root's neighbours.
            if covered or candidates < 2:
                continue

            # Members are the candidates, then the earlier neighbours, which can only veto. To
            # veto a clique of three or more takes an edge to the root on at least two triangles.
            for member in range(candidates):
                members[member] = later[later_ptr[root] + member]
            count = candidates
            for edge in range(start, end):
                members[count] = neighbours[edge]
                count += (support[edge] > 1) & (rank[neighbours[edge]] < rank[root])
            for member in range(count):
                local[members[member]] = member + 1

            # A candidate's row has a bit for every member; another's, for the candidates only.
            wide, narrow = (count + 63) >> 6, (candidates + 63) >> 6
            for word in range(candidates * wide + (count - candidates) * narrow):
                rows[word] = 0
            for member in range(count):
                row = member * narrow + min(member, candidates) * (wide - narrow)
                for edge in range(later_ptr[members[member]], later_ptr[members[member] + 1]):
                    other = np.int64(local[later[edge]]) - 1
                    if 0 <= other < candidates:
                        rows[row + (other >> 6)] |= 1 << (other & 63)
                        rows[other * wide + (member >> 6)] |= 1 << (member & 63)
            for member in range(count):
                local[members[member]] = 0

            clique[0] = root
            allowance = _search(
                rows, sets, members, candidates, count, clique, held, found, largest, size, number,
                allowance, stop,
            )  # fmt: skip
            if is_set(stop):
                return -1
            if allowance < 0:
                return graph
    return -1


@helper
def _search(
    rows: Words,
    sets: Words,
    members: Indices,
    candidates: int,
    count: int,
    clique: Indices,
    held: Words,
    found: Words,
    largest: Words,
    size: Words,
    number: Words,
    allowance: int,
    stop: Flag,
) -> int:
    """Credit maximal cliques of three or more from clique[0] to their nodes; return steps left.

    Each level of the search keeps three sets: `common`, the members adjacent to the whole clique
    so far; `open_`, those of them that may still join; and `branches`, those yet to be tried.
    It also keeps where its own nodes start in `clique` (`held`), and the number and the largest
    size of the cliques found below it, which are credited to those nodes when it ends.
    """
    wide, narrow = (count + 63) >> 6, (candidates + 63) >> 6
    frame = wide + 2 * narrow
    for word in range(frame):
        sets[word] = 0
    for member in range(count):
        sets[member >> 6] |= 1 << (member & 63)
        sets[wide + (min(member, candidates - 1) >> 6)] |= 1 << (min(member, candidates - 1) & 63)
    level, length, entering = 0, 1, True
    held[0] = 0

    while level >= 0 and allowance >= 0 and not is_set(stop):
        common = level * frame
        open_, branches = common + wide, common + wide + narrow
        if entering:
            entering = False
            allowance -= _STEPS_PER_BRANCH + 4 * frame
            found[level] = largest[level] = 0
            num_open = 0
            for word in range(narrow):
                num_open += count_bits(sets[open_ + word])
                sets[branches + word] = 0

            # The pivot is the member with most open neighbours. A member that is not open but
            # adjacent to all that are would extend any clique from here, so none is maximal.
            pivot, most, forced = 0, -1, 0
            for place in range(wide - 1, -1, -1):
                bits = sets[common + place]
                while bits and most < num_open:
                    bit = lowest_bit(bits)
                    bits &= bits - 1
                    member = (place << 6) + bit
                    row = member * narrow + min(member, candidates) * (wide - narrow)
                    links = 0
                    for word in range(narrow):
                        links += count_bits(rows[row + word] & sets[open_ + word])
                    allowance -= _STEPS_PER_NODE + narrow
                    if links == num_open - 1 and place < narrow and sets[open_ + place] >> bit & 1:
                        sets[branches + place] |= 1 << bit
                        forced += 1
                    elif links > most:
                        pivot, most = row, links

            if most == num_open:
                for word in range(narrow):
                    sets[branches + word] = 0
            elif forced:
                # Open nodes adjacent to all other open nodes are in every clique from here.
                for place in range(narrow):
                    bits = sets[branches + place]
                    sets[open_ + place] &= ~bits
                    while bits:
                        member = (place << 6) + lowest_bit(bits)
                        bits &= bits - 1
                        clique[length] = members[member]
                        length += 1
                        for word in range(wide):
                            sets[common + word] &= rows[member * wide + word]
                allowance -= forced * wide
                entering = True
                continue
            elif not num_open:
                found[level], largest[level] = length > 2, length
            else:
                for word in range(narrow):
                    sets[branches + word] = sets[open_ + word] & ~rows[pivot + word]

        place = 0
        while place < narrow and not sets[branches + place]:
            place += 1
        if place < narrow:
            bit = lowest_bit(sets[branches + place])
            member = (place << 6) + bit
            sets[branches + place] ^= 1 << bit
            sets[open_ + place] ^= 1 << bit
            for word in range(wide):
                sets[common + frame + word] = sets[common + word] & rows[member * wide + word]
            for word in range(narrow):
                sets[open_ + frame + word] = sets[open_ + word] & rows[member * wide + word]
            level += 1
            held[level], clique[length] = length, members[member]
            length += 1
            entering = True
        else:
            for place in range(held[level], length):
                number[clique[place]] += found[level]
                size[clique[place]] = max(size[clique[place]], largest[level])
            length = held[level]
            level -= 1
            if level >= 0:
                found[level] += found[level + 1]
                largest[level] = max(largest[level], largest[level + 1])
    return allowance
