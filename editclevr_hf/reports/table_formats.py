"""Write a table as LaTeX, Markdown or CSV. A model's name stays text in each."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from editclevr_hf.reports.published import ID, OOD
from editclevr_hf.results.text import ABSENT, TITLES, markdown_table, markdown_text, printable

Column = tuple[str, str]  # a suite and a metric

SUITE_TITLES = {ID: "ID", OOD: "OOD-core"}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "Δ": r"$\Delta$"}
    # At the start of a row, these would belong to the line break before it.
    | {"[": "{[}", "*": "{*}"}
)


@dataclass
class Cell:
    mean: float
    spread: float | None = None
    best: bool = False


@dataclass(frozen=True)
class TableRow:
    name: str
    seeds: int
    cells: dict[Column, Cell]

    @property
    def label(self) -> str:
        return f"{self.name} ({self.seeds} seeds)" if self.seeds > 1 else self.name

    def texts(self, columns: Sequence[Column], bold: str, spread: str, absent: str) -> list[str]:
        def text(cell: Cell) -> str:
            mean = (bold if cell.best else "%s") % f"{cell.mean:.3f}"
            return mean if cell.spread is None else f"{mean} {spread} {cell.spread:.3f}"

        return [text(self.cells[c]) if c in self.cells else absent for c in columns]


Rows = Sequence[TableRow]


def _latex(columns: Sequence[Column], ours: Rows, papers: Rows) -> str:
    def text(words: str) -> str:
        return printable(words).translate(_LATEX).replace("--", "-{}-")

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    spans, rules, start = [], [], 2
    for suite, group in groupby(suite for suite, _ in columns):
        width = len(list(group))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{text(SUITE_TITLES.get(suite, suite))}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{(start := start + width) - 1}}}")
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{l{'c' * len(columns)}}}"]
    lines += [r"\toprule", line("", *spans), " ".join(rules)]
    lines.append(line("Model", *(text(TITLES[metric]) for _, metric in columns)))
    for rows in filter(None, (ours, papers)):
        lines.append(r"\midrule")
        lines += [
            line(text(r.label), *r.texts(columns, r"\textbf{%s}", r"$\pm$", "--")) for r in rows
        ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _markdown(columns: Sequence[Column], ours: Rows, papers: Rows) -> str:
    titles = [f"{markdown_text(SUITE_TITLES.get(s, s))} {TITLES[m]}" for s, m in columns]
    rows = [[row.label, *row.texts(columns, "**%s**", "±", ABSENT)] for row in (*ours, *papers)]
    return markdown_table([["Model", *titles], *rows]) + "\n"


def _csv(columns: Sequence[Column], ours: Rows, papers: Rows) -> str:
    """Plain numbers. Where seeds are averaged, each column has a twin that ends in _std."""
    averaged, buffer = any(row.seeds > 1 for row in ours), io.StringIO()
    writer, ends = csv.writer(buffer, lineterminator="\n"), ("", "_std")[: 1 + averaged]
    titles = (_as_text(f"{suite}/{metric}{end}") for suite, metric in columns for end in ends)
    writer.writerow(["model", *["seeds"] * averaged, *titles])
    for row in (*ours, *papers):
        cells = (row.cells.get(column) for column in columns)
        values = [
            v for x in cells for v in ((x.mean, x.spread) if x else (None, None))[: len(ends)]
        ]
        numbers = ["" if value is None else f"{value:.6g}" for value in values]
        writer.writerow([_as_text(row.name), *[row.seeds] * averaged, *numbers])
    return buffer.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins with one of these as a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


FORMATS = {"latex": _latex, "markdown": _markdown, "csv": _csv}
