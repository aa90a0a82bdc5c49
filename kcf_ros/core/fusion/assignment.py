"""The best one-to-one assignment, by shortest augmenting paths (Jonker and Volgenant, 1987).

SciPy has a solver, but importing it would cost the node 24 MB. The gates leave each track only a
few candidates, so plain Python is fast enough.
"""

from __future__ import annotations

import heapq
from collections import defaultdict

import numpy as np

_Costs = dict[int, dict[int, float]]  # by row and column


def assign(scores: np.ndarray, least: float = 0.0) -> dict[int, int]:
    """Return a column for each row that gets one, for the highest sum of scores above `least`."""
    costs: _Costs = {}
    for row, column in np.argwhere(scores > least).tolist():
        # A row stays unmatched by taking a negative column of its own, which costs nothing.
        costs.setdefault(row, {-1 - row: 0.0})[column] = least - scores.item(row, column)
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    prices: dict[int, float] = defaultdict(float)  # the columns' dual variables
    for start in costs:
        for row, column in _augmenting_path(start, costs, row_of, prices):
            row_of[column], column_of[row] = row, column
    return {row: column for row, column in column_of.items() if column >= 0}


def _augmenting_path(
    start: int, costs: _Costs, row_of: dict[int, int], prices: dict[int, float]
) -> list[tuple[int, int]]:
    """Return the cheapest chain of new pairs that makes room for a row, and update the prices."""
    settled: dict[int, float] = {}  # distances by column, as in Dijkstra's search
    heap: list[tuple[float, int, list[tuple[int, int]]]] = []
    row, offset = start, 0.0
    path: list[tuple[int, int]] = []
    while True:
        for column, cost in costs[row].items():
            if column not in settled:
                entry = offset + cost - prices[column], column, [*path, (row, column)]
                heapq.heappush(heap, entry)
        while heap[0][1] in settled:
            heapq.heappop(heap)
        distance, column, path = heapq.heappop(heap)
        settled[column] = distance
        if column not in row_of:
            break
        row = row_of[column]
        offset = distance - costs[row][column] + prices[column]
    for column, nearer in settled.items():
        prices[column] += nearer - distance
    return path
