"""A CSV table with named columns, as programs and spreadsheets save it."""

from __future__ import annotations

import csv
import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.files import Source, read_blocks
from magloc_ros.samples import Array

_log = logging.getLogger(__name__)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_GROUPED_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_TO_POINTS = str.maketrans(",.", ".?")  # a point among decimal commas must not pass as a number


class Table:
    """The rows under the first line that names every column of one of `layouts`.

    `rename` is given each name in lower case, for formats that spell one in several ways.
    """

    def __init__(
        self, path: Source, *layouts: Sequence[str], rename: Callable[[str], str] = str
    ) -> None:
        self._path, self._blocks = path, read_blocks(path)
        if not any(map(str.strip, self._blocks)):
            raise MaglocError(f"{path}: is empty")
        top = list(islice(_split(self._blocks), _HEADER_WITHIN_LINES))
        self._header_line, self._delimiter, self.names = _header(path, top, layouts, rename)
        if not self._blocks[-1].endswith("\n") and self._ends_cut_off():
            line = sum(block.count("\n") for block in self._blocks) + 1
            _log.warning("%s: left out line %d, which looks cut off", path, line)
            self._blocks[-1] = self._blocks[-1].rpartition("\n")[0]

    def numbers(self, names: Sequence[str]) -> Array:
        """A column for each name. Blank cells are NaN."""
        columns = [self._column(name) for name in names]
        if not (first := next(filter(None, self._lines(self._blocks)), "")):
            return np.empty((0, len(columns)))
        decimal_comma = any(map(_has_decimal_comma, first.split(self._delimiter)))
        blocks = (each.translate(_TO_POINTS) if decimal_comma else each for each in self._blocks)
        # NumPy is several times faster, for a table of nothing but numbers. It is given every
        # column, since with `usecols` it would let rows of the wrong width through.
        with suppress(ValueError):
            rows = np.loadtxt(
                self._lines(blocks), delimiter=self._delimiter, comments=None, ndmin=2
            )
            if rows.shape[1] == len(self.names):
                return rows.take(columns, axis=1)
        values = np.fromiter(self._numbers_by_cell(columns), float)
        return values.reshape(-1, len(columns))

    def texts(self, name: str) -> tuple[str, ...]:
        column = self._column(name)
        return tuple(" ".join(cells[column].split()) for _, cells in self._rows())

    def free_text(self, name: str) -> Iterator[dict[str, str]]:
        """Each row by column, where the one named may hold delimiters that were not quoted."""
        at, after = self._column(name), len(self.names) - self._column(name) - 1
        for _, cells in self._cells():
            while len(cells) > len(self.names) and not cells[-1].strip():
                cells.pop()
            end = max(len(cells) - after, at + 1)
            joined = [*cells[:at], self._delimiter.join(cells[at:end]), *cells[end:]]
            yield dict.fromkeys(self.names, "") | dict(zip(self.names, joined, strict=False))

    def _lines(self, blocks: Iterable[str]) -> Iterator[str]:
        return islice(_split(blocks), self._header_line, None)

    def _column(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise MaglocError(f"{self._path}: has more than one column named {name}")
        return self.names.index(name)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        for line, cells in self._cells():
            if len(cells) < width or "".join(cells[width:]).strip():
                raise MaglocError(
                    f"{self._path}: line {line} has {len(cells)} cells, but the header has {width}"
                )
            yield line, cells

    def _cells(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        lines = (f"{line}\n" for line in self._lines(self._blocks))
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                line = self._header_line + reader.line_num
                # A full row that opens with "#" is no comment but a spreadsheet's #N/A or #REF!.
                if not "".join(cells).strip() or (cells[0][:1] == "#" and len(cells) != width):
                    continue
                yield line, cells
        except csv.Error as error:
            raise MaglocError(f"{self._path}: is not a CSV table: {error}") from error

    def _numbers_by_cell(self, columns: list[int]) -> Iterator[float]:
        point = comma = ""  # where each decimal mark was first seen
        comma_is_decimal = self._delimiter == ";"
        for line, cells in self._rows():
            for column in columns:
                cell = cells[column]
                try:
                    yield float(cell.replace(",", ".").strip() or "nan")
                except ValueError:
                    raise MaglocError(
                        f"{self._path}: line {line}: {self.names[column]} is {cell[:40]!r}, "
                        "which is not a plain number"
                    ) from None
                if "," in cell:
                    comma = comma or f"{cell!r} on line {line}"
                    comma_is_decimal = comma_is_decimal or _has_decimal_comma(cell)
                elif not point and "." in cell:
                    point = f"{cell!r} on line {line}"
        if comma and point:
            raise MaglocError(
                f"{self._path}: mixes {comma} with {point}; "
                "use one decimal mark, and no thousands separator"
            )
        if comma and not comma_is_decimal:
            raise MaglocError(
                f"{self._path}: the comma in {comma} may mark decimals or thousands; "
                "use decimal points, and no thousands separator"
            )

    def _ends_cut_off(self) -> bool:
        """Whether a last line without a line break stops short of cells or of digits."""
        tail = deque(self._lines(self._blocks), 20) or [""]
        *earlier, last = (line.split(self._delimiter) for line in tail)
        if not "".join(last).strip():
            return False
        if len(last) < len(self.names):
            return True
        usual = min((_decimals(cells[-1]) for cells in earlier), default=0)
        # People type numbers with few decimals unevenly, and past six a cut does no harm.
        return usual >= 3 and _decimals(last[-1]) < min(usual, 6)


def _split(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)


def _has_decimal_comma(cell: str) -> bool:
    return "," in cell and not _GROUPED_THOUSANDS.fullmatch(cell)


def _decimals(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])


def _header(
    path: Source, lines: list[str], layouts: Sequence[Sequence[str]], rename: Callable[[str], str]
) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter, and the column names in lower case."""
    wanted = layouts[0]
    closest: list[str] = []
    for number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            # numpy.savetxt puts "# " before its header.
            text = line[: csv.field_size_limit()].lstrip("# ").rstrip(f"{delimiter} ")
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            names = [rename(cell.strip().lower()) for cell in cells]
            if any(set(layout) <= set(names) for layout in layouts):
                return number, delimiter, names
            if len(set(wanted) & set(names)) > len(set(wanted) & set(closest)):
                closest = names
    missing = [name for name in wanted if name not in closest]
    found = f"its header lacks {', '.join(missing)}" if closest else f"it begins {lines[0][:60]!r}"
    raise MaglocError(f"{path}: needs a header line with the columns {','.join(wanted)}; {found}")
