"""The depth-first walk over groups of rows, which is the inner loop of `deep`.

Every group holds row 0, the anchor. A group's *graph* has the steps that all its rows take, and its
longest order is the longest path there. ``graph[a]`` is the bitset of the columns to which the
group steps from column a. ``ascending`` is any member's columns from lowest to highest, in which
every step goes forward.

Only steps on a path of ``min_cols`` columns are kept. All the rows that could join a group are
measured against its graph together, one in each vector lane.
"""

from typing import NamedTuple

import numpy as np

from ordomics.engine.kernels.found import (
    RESULTS,
    WORK,
    ResultBuffer,
    Span,
    append_order,
    append_shape,
    is_spent,
)
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Indices, Panel, Ranks, Shorts, Words
from ordomics.engine.kernels.simd import (
    WORD,
    aligned_empty,
    bits_at_least,
    load,
    lowest_bit,
    maximum,
    round_up,
    splat,
    store,
    where_at_least,
)

LANES = 32
"""The rows of a panel that are measured together: a tile."""


@inlined
def narrow(ranks: Ranks, row: int, graph: Words, narrowed: Words) -> None:
    """Keep the steps that ``row`` takes too."""
    for word in range(graph.shape[1]):
        rank = load(ranks.rank, (row, word * WORD), WORD)
        for low in range(len(graph)):
            narrowed[low, word] = graph[low, word] & bits_at_least(rank, ranks.above[row, low])


@inlined
def prune(graph: Words, ahead: Shorts, behind: Shorts, min_cols: int) -> None:
    """Keep the steps that lie on a path of ``min_cols`` columns."""
    for word in range(graph.shape[1]):
        lengths = load(ahead, (word * WORD,), WORD)
        for low in range(len(graph)):
            graph[low, word] &= bits_at_least(lengths, min_cols - behind[low])


@inlined
def measure_ahead(
    graph: Words, ascending: Shorts, panel: Panel, tile: int, ahead: Shorts, longest: Shorts
) -> int:
    """Measure the longest path from each column if a row of the tile joins. Count the steps."""
    n_steps, best = 0, splat(np.int16(0), LANES)
    for position in range(len(ascending) - 1, -1, -1):
        low = np.uint16(ascending[position])
        above = load(panel.above, (low, tile), LANES)
        rest = splat(np.int16(0), LANES)
        for word in range(graph.shape[1]):
            highs = graph[low, word]
            while highs:
                high = word * WORD + lowest_bit(highs)
                highs &= highs - 1
                rank = load(panel.rank, (high, tile), LANES)
                rest = maximum(rest, where_at_least(rank, above, load(ahead, (high, 0), LANES)))
                n_steps += 1
        store(ahead, (low, 0), rest + 1)
        best = maximum(best, rest + 1)
    store(longest, (0,), best)
    return n_steps


@inlined
def measure_behind(
    graph: Words, ascending: Shorts, panel: Panel, tile: int, behind: Shorts
) -> None:
    """Measure the longest path to each column if a row of the tile joins."""
    behind[:] = 1
    for low in ascending:
        above = load(panel.above, (low, tile), LANES)
        longer = load(behind, (low, 0), LANES) + 1
        for word in range(graph.shape[1]):
            highs = graph[np.uint16(low), word]
            while highs:
                high = word * WORD + lowest_bit(highs)
                highs &= highs - 1
                reached = where_at_least(load(panel.rank, (high, tile), LANES), above, longer)
                store(behind, (high, 0), maximum(load(behind, (high, 0), LANES), reached))


@inlined
def longest_path(graph: Words, ascending: Shorts, ahead: Shorts) -> int:
    """Return the longest path's length, and fill ``ahead`` with that from each column."""
    ahead[:] = 0
    longest = 0
    for position in range(len(ascending) - 1, -1, -1):
        low, rest = ascending[position], 0
        for word in range(graph.shape[1]):
            highs = graph[low, word]
            while highs:
                rest = max(rest, ahead[word * WORD + lowest_bit(highs)])
                highs &= highs - 1
        ahead[low] = rest + 1
        longest = max(longest, rest + 1)
    return longest


@inlined
def trace_order(graph: Words, ahead: Shorts, length: int, order: Shorts) -> None:
    """Write into ``order`` the longest path that has the lowest columns."""
    for position in range(length):
        for word in range(graph.shape[1]):
            highs = bits_at_least(load(ahead, (word * WORD,), WORD), length - position)
            if position:
                highs &= graph[order[position - 1], word]
            if highs:
                order[position] = word * WORD + lowest_bit(highs)
                break


class GroupGoal(NamedTuple):
    """Which groups the walk reports."""

    size: int
    min_cols: int
    """The least length of a group's longest order."""
    labels: Indices
    """Each row's number in the output. The partners' numbers ascend."""
    to_beat: Indices
    """Empty, or an order and then its group: one of ``min_cols`` columns must sort before it."""
    mirror: bool
    """Whether labels 2r and 2r + 1 are one gene, which makes some groups the same."""
    bounds: Shorts
    """If not empty, groups are not reported, but raise their members' ``ahead`` here."""


class GroupStack(NamedTuple):
    """Level d has the rows that could join a group of d rows, and what they would make of it."""

    rows: Indices
    longest: Shorts
    ahead: Shorts
    behind: Shorts
    rank: Shorts
    """Levels x columns x slots, as is ``above``."""
    above: Shorts
    n_slots: Indices
    next_slot: Indices
    end_slot: Indices
    graph: Words
    """``graph[d, a]``: the columns to which the group of d rows steps from column a."""
    group: Indices
    order: Shorts
    other_order: Shorts
    tile_ahead: Shorts
    """Columns x lanes, as is ``tile_behind``."""
    tile_behind: Shorts
    tile_longest: Shorts


def make_stack(n_rows: int, n_cols: int, size: int) -> GroupStack:
    n_slots, padded = round_up(n_rows, LANES), round_up(n_cols, WORD)
    return GroupStack(
        rows=np.empty((size + 1, n_slots), np.int64),
        longest=np.empty((size, n_slots), np.int16),
        ahead=aligned_empty((size + 1, n_slots, padded), np.int16),
        behind=aligned_empty((size, n_slots, padded), np.int16),
        rank=aligned_empty((size, n_cols, n_slots), np.int16),
        above=aligned_empty((size, n_cols, n_slots), np.int16),
        n_slots=np.empty(size, np.int64),
        next_slot=np.empty(size, np.int64),
        end_slot=np.empty(size, np.int64),
        graph=np.full((size + 2, n_cols, padded // WORD), -1, np.int64),
        group=np.empty(size, np.int64),
        order=np.empty(n_cols, np.int16),
        other_order=np.empty(n_cols, np.int16),
        tile_ahead=aligned_empty((padded, LANES), np.int16),
        tile_behind=aligned_empty((padded, LANES), np.int16),
        tile_longest=aligned_empty((LANES,), np.int16),
    )


@inlined
def _gather(ranks: Ranks, stack: GroupStack, level: int, n_slots: int) -> None:
    for slot in range(n_slots):
        row = stack.rows[level, slot]
        for column in range(ranks.n_cols):
            stack.rank[level, column, slot] = ranks.rank[row, column]
            stack.above[level, column, slot] = ranks.above[row, column]


@inlined
def _list_joiners(ranks: Ranks, goal: GroupGoal, stack: GroupStack, level: int, first: int) -> int:
    """Fill a level from the level before, from its slot ``first`` on. Returns the work done."""
    source, n_slots, work = level - 1, 0, 0
    end = stack.n_slots[source]
    is_last = level + 1 == goal.size
    graph, ascending = stack.graph[level], ranks.ascending[0, : ranks.n_present[0]]
    panel = Panel(stack.rank[source], stack.above[source])
    for tile in range(first - first % LANES, end, LANES):
        work += ranks.n_cols
        work += measure_ahead(graph, ascending, panel, tile, stack.tile_ahead, stack.tile_longest)
        lanes = bits_at_least(load(stack.tile_longest, (0,), LANES), goal.min_cols)
        lanes &= (-1 << max(first - tile, 0)) & ~(-1 << min(end - tile, LANES))
        if lanes and not is_last:
            measure_behind(graph, ascending, panel, tile, stack.tile_behind)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            stack.rows[level, n_slots] = stack.rows[source, tile + lane]
            stack.longest[level, n_slots] = stack.tile_longest[lane]
            for column in range(stack.ahead.shape[2]):
                stack.ahead[level, n_slots, column] = stack.tile_ahead[column, lane]
            if not is_last:
                for column in range(ranks.n_cols):
                    stack.behind[level, n_slots, column] = stack.tile_behind[column, lane]
            n_slots += 1
    stack.n_slots[level] = n_slots
    if not is_last:
        _gather(ranks, stack, level, n_slots)
    return work + 3 * n_slots * ranks.n_cols


@inlined
def _is_beaten(goal: GroupGoal, stack: GroupStack, n_members: int) -> bool:
    """Whether a group of just ``min_cols`` columns sorts after ``to_beat``, whoever joins it."""
    for position in range(goal.min_cols):
        if stack.order[position] != goal.to_beat[position]:
            return stack.order[position] > goal.to_beat[position]
    for member in range(n_members):
        label, other = goal.labels[stack.group[member]], goal.to_beat[goal.min_cols + member]
        if goal.mirror:
            label, other = label >> 1, other >> 1
        if label != other:
            return label > other
    return False


@inlined
def _twin(goal: GroupGoal, row: int) -> int:
    """The same gene the other way up, or ``row`` itself if that is no partner of the anchor."""
    label = goal.labels[row]
    twin = row - 1 if label & 1 else row + 1
    return twin if 0 < twin < len(goal.labels) and goal.labels[twin] == label ^ 1 else row


@inlined
def _has_better_twin(ranks: Ranks, goal: GroupGoal, stack: GroupStack, length: int) -> bool:
    """Whether the same genes, some turned over, share a longer or an earlier order."""
    turnable = 0
    for member in range(1, goal.size):
        turnable |= (_twin(goal, stack.group[member]) != stack.group[member]) << member
    graph, ahead = stack.graph[goal.size + 1], stack.ahead[goal.size, 0]
    turned = turnable
    while turned:
        source = stack.graph[1]
        for member in range(1, goal.size):
            row = stack.group[member]
            narrow(ranks, _twin(goal, row) if turned >> member & 1 else row, source, graph)
            source = graph
        other_length = longest_path(graph, ranks.ascending[0, : ranks.n_present[0]], ahead)
        if other_length > length:
            return True
        if other_length == length:
            trace_order(graph, ahead, length, stack.other_order)
            position = 0
            while stack.order[position] == stack.other_order[position]:
                position += 1
            if stack.other_order[position] < stack.order[position]:
                return True
        turned = (turned - 1) & turnable
    return False


@inlined
def _raise_bounds(goal: GroupGoal, stack: GroupStack, ahead: Shorts) -> None:
    for row in stack.group:
        for column in range(0, len(ahead), WORD):
            known = load(goal.bounds, (row, column), WORD)
            store(goal.bounds, (row, column), maximum(known, load(ahead, (column,), WORD)))


@inlined
def _report(goal: GroupGoal, stack: GroupStack, length: int, output: ResultBuffer) -> None:
    for member in range(goal.size):
        output.room.groups[output.used[RESULTS], member] = goal.labels[stack.group[member]]
    append_shape(output, 0, length)
    append_order(output, stack.order, length)


@inlined
def _enter(
    ranks: Ranks, goal: GroupGoal, stack: GroupStack, level: int, slot: int, output: ResultBuffer
) -> bool:
    """Let a row join the group. Returns whether the next level was filled."""
    row, length = stack.rows[level, slot], stack.longest[level, slot]
    ahead, graph = stack.ahead[level, slot], stack.graph[level + 1]
    stack.group[level] = row
    is_whole = level + 1 == goal.size
    output.used[WORK] += 2 * graph.size
    if is_whole and goal.bounds.size:
        _raise_bounds(goal, stack, ahead)
        return False
    narrow(ranks, row, stack.graph[level], graph)
    is_tied = len(goal.to_beat) > 0 and length == goal.min_cols
    if is_whole or is_tied:
        trace_order(graph, ahead, length, stack.order)
    if is_tied and _is_beaten(goal, stack, level + 1):
        return False
    if is_whole:
        if not (goal.mirror and _has_better_twin(ranks, goal, stack, length)):
            _report(goal, stack, length, output)
        return False
    prune(graph, ahead, stack.behind[level, slot], goal.min_cols)
    output.used[WORK] += _list_joiners(ranks, goal, stack, level + 1, slot + 1)
    return True


@inlined
def _fill_root(ranks: Ranks, stack: GroupStack) -> None:
    """Level 0 lists every row. The walk enters only the anchor; the others are its partners."""
    n_rows = stack.n_slots[0] = len(ranks.rank)
    for row in range(n_rows):
        stack.rows[0, row] = row
    _gather(ranks, stack, 0, n_rows)
    stack.tile_ahead[:] = 0
    longest = 0
    for column in range(ranks.ahead.shape[1]):
        stack.ahead[0, 0, column] = ranks.ahead[0, column]
        stack.behind[0, 0, column] = ranks.behind[0, column]
        longest = max(longest, ranks.ahead[0, column])
    stack.longest[0, 0] = longest


@inlined
def _first_slot_from(stack: GroupStack, level: int, row: int) -> int:
    slot = 0
    while slot < stack.n_slots[level] and stack.rows[level, slot] < row:
        slot += 1
    return slot


@kernel
def walk_groups(
    ranks: Ranks, goal: GroupGoal, span: Span, stack: GroupStack, output: ResultBuffer
) -> int:
    """Walk the span, whose paths leave out the anchor, until the output is spent.

    Returns 0 at the span's end, or else the length of the path in ``stack.group[1:]`` at which
    to go on.
    """
    _fill_root(ranks, stack)
    level, retracing = 0, True
    stack.next_slot[0], stack.end_slot[0] = 0, stack.longest[0, 0] >= goal.min_cols
    while level >= 0:
        slot = stack.next_slot[level]
        if slot >= stack.end_slot[level]:
            level -= 1
            continue
        row = stack.rows[level, slot]
        if not retracing and is_spent(output, ranks.n_cols):
            stack.group[level] = row
            return level
        stack.next_slot[level] = slot + 1
        if level:
            retracing = retracing and level < len(span.start) and row == span.start[level - 1]
        if not _enter(ranks, goal, stack, level, slot, output):
            retracing = False
            continue
        level += 1
        first, end = 0, stack.n_slots[level] - (goal.size - level - 1)
        if retracing:
            first = _first_slot_from(stack, level, span.start[level - 1])
            end = min(end, _first_slot_from(stack, level, span.stop[level - 1]))
        stack.next_slot[level], stack.end_slot[level] = first, end
    return 0
