"""Format-independent document model, rendered to the terminal, HTML and the results window."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

lazy from matplotlib.figure import Figure

type Cell = str | int | float | None

CI_COLUMNS = ("95% CI lower", "95% CI upper")
CI90_COLUMNS = ("90% CI lower", "90% CI upper")


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Heading:
    """The start of a subsection."""

    title: str


@dataclass(frozen=True)
class Caution:
    """A highlighted note that affects how the results must be interpreted."""

    text: str


@dataclass
class ReportTable:
    """A table. Columns whose cells are all empty are dropped."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    detail: bool = False  # collapsed in HTML on screen, and omitted in the terminal
    digits: int = 2

    def __post_init__(self) -> None:
        is_nonempty = [
            any(row[i] not in (None, "") for row in self.rows) for i in range(len(self.columns))
        ]
        if any(is_nonempty):
            self.columns = list(compress(self.columns, is_nonempty))
            self.rows = [list(compress(row, is_nonempty)) for row in self.rows]

    def format_rows(self) -> list[list[str]]:
        return [[self._format_cell(cell) for cell in row] for row in self.rows]

    def find_numeric_columns(self) -> list[bool]:
        """Return whether each column is numeric, and so right-aligned."""
        return [any(type(row[i]) is not str for row in self.rows) for i in range(len(self.columns))]

    def _format_cell(self, cell: Cell) -> str:
        if isinstance(cell, float) and not isinstance(cell, FormattedNumber):
            return f"{cell:z.{self.digits}f}"
        return "" if cell is None else str(cell)


class FormattedNumber(float):
    """A float whose `__str__` overrides the table's `digits`."""


class PValue(FormattedNumber):
    def __str__(self) -> str:
        if 0.0495 <= self < 0.05:  # 0.050 would not read as significant
            return f"{min(self, 0.0499):.4f}"
        return "< 0.001" if self < 0.001 else f"{self:.3f}"

    def format_statement(self) -> str:
        return f"p {self}" if self < 0.001 else f"p = {self}"


class Quantity(FormattedNumber):
    """A value in the user's unit, of any magnitude from 0.003 s to 12,000 Hz."""

    def __str__(self) -> str:
        return f"{self:.2g}" if 1e-9 < abs(self) < 0.1 else f"{self:z.2f}"


def to_quantities(cells: Iterable[Cell]) -> list[Cell]:
    return [Quantity(cell) if isinstance(cell, float) else cell for cell in cells]


def format_estimate(value: float, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return str(Quantity(value))
    return f"{Quantity(value)} (95% CI {Quantity(low)} to {Quantity(high)})"


class Percent(FormattedNumber):
    def __str__(self) -> str:
        return f"{self:.0%}"


@dataclass(frozen=True)
class Plot:
    name: str  # file name stem
    caption: str
    draw: Callable[[Figure], None]  # also sets the figure's size


Part = Heading | Text | Caution | ReportTable | Plot


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]

    def list_plots(self) -> list[Plot]:
        return [part for part in self.parts if isinstance(part, Plot)]

    def split_at_headings(self) -> list[Section]:
        """Return the parts before the first heading, then each subsection, if they have any."""
        groups: list[tuple[str, list[Part]]] = [(self.title, [])]
        for part in self.parts:
            if isinstance(part, Heading):
                groups.append((part.title, []))
            else:
                groups[-1][1].append(part)
        return [Section(title, parts) for title, parts in groups if parts]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def list_plots(self) -> list[Plot]:
        return [plot for section in self.sections for plot in section.list_plots()]
