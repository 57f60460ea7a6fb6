"""Worked examples of the three rules, on cells 3 m apart along a line."""

import numpy as np
import pytest

from magloc_ros.locators.voting import vote

CELLS = 3.0 * np.arange(20) + 0j


def odds(*networks):
    table = np.zeros((3, len(CELLS)))
    for row, named in zip(table, networks, strict=True):
        row[list(named)] = list(named.values())
    return table


def ranked(*cells):
    return dict(zip(cells, (0.5, 0.2, 0.15, 0.1, 0.05), strict=True))


def test_a_cell_named_by_all_three_beats_a_likelier_one_named_by_two():
    table = odds(ranked(0, 1, 2, 3, 4), ranked(0, 5, 6, 7, 4), ranked(8, 9, 10, 11, 4))
    assert vote(CELLS, table) == CELLS[4]


def test_a_tie_goes_to_the_higher_mean_probability():
    # Cell 1 has a mean of 0.22, and cell 2 of 0.3.
    table = odds(ranked(1, 2, 0, 3, 4), ranked(5, 2, 6, 1, 7), ranked(2, 8, 9, 10, 1))
    assert vote(CELLS, table) == CELLS[2]


def test_else_the_centroid_of_those_named_by_two():
    table = odds(ranked(0, 1, 2, 3, 4), ranked(5, 1, 6, 7, 8), ranked(9, 10, 11, 12, 8))
    assert vote(CELLS, table) == pytest.approx((CELLS[1] + CELLS[8]) / 2)


def test_else_the_centroid_of_the_five_most_probable():
    flat = dict(zip(range(10, 15), (0.3, 0.19, 0.18, 0.17, 0.16), strict=True))
    table = odds(ranked(0, 1, 2, 3, 4), ranked(5, 6, 7, 8, 9), flat)
    assert vote(CELLS, table) == pytest.approx(CELLS[[0, 1, 5, 6, 10]].mean())


def test_cells_within_a_metre_count_as_one():
    cells = CELLS.copy()
    cells[[9, 14]] = cells[4] + 1, cells[4] + 1j
    table = odds(ranked(0, 1, 2, 3, 4), ranked(5, 6, 7, 8, 9), ranked(10, 11, 12, 13, 14))
    assert vote(cells, table) == cells[4]


def test_one_networks_neighbouring_cells_are_one_vote():
    cells = CELLS.copy()
    cells[[3, 4]] = cells[2] + 1, cells[2] - 1
    table = odds(ranked(0, 1, 2, 3, 4), ranked(5, 6, 7, 8, 9), ranked(10, 11, 12, 13, 9))
    assert vote(cells, table) == cells[9]
