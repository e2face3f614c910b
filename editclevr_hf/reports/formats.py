"""Write a table as LaTeX, Markdown or CSV. A model's name stays text in each."""

import csv
import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from string import ascii_lowercase

from editclevr_hf.reports.published import ID, OOD
from editclevr_hf.results.text import ABSENT, markdown_table, markdown_text, printable
from editclevr_hf.results.thresholds import NO_THRESHOLD, amount_text

Column = tuple[str, str]  # a suite and a metric

SUITE_TITLES = {ID: "ID", f"{ID}_core": "ID-core", OOD: "OOD-core"}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "Δ": r"$\Delta$"}
    # At the start of a row, these would belong to the line break before it.
    | {"[": "{[}", "*": "{*}"}
)
_LATEX_NOTE_WIDTH = 80  # characters; a longer line would stretch the last column


@dataclass
class Cell:
    mean: float
    spread: float | None = None  # between seeds
    leads: bool = False
    footnotes: list[str] = field(default_factory=list)
    is_amount: bool = False  # a threshold, which is infinite where there is none
    is_upper_bound: bool = False

    def text_of(self, number: float) -> str:
        """Write its mean or its spread."""
        if not self.is_amount:
            return f"{number:.3f}"
        return amount_text(number) if math.isfinite(number) else NO_THRESHOLD


@dataclass(frozen=True)
class Row:
    name: str
    cells: dict[Column, Cell]
    matching: str = ""
    seeds: int = 1

    @property
    def label(self) -> str:
        return f"{self.name} ({self.seeds} seeds)" if self.seeds > 1 else self.name


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    titles: Mapping[Column, str]
    rows: Sequence[Row]
    paper_rows: Sequence[Row]
    notes: Sequence[str]  # about the whole table

    def footnote_marks(self) -> dict[str, str]:
        """Give each footnote a letter, in the order in which they appear."""
        cells = [cell for row in self.rows for cell in row.cells.values()]
        footnotes = dict.fromkeys(footnote for cell in cells for footnote in cell.footnotes)
        return {
            footnote: ascii_lowercase[index] if index < len(ascii_lowercase) else str(index + 1)
            for index, footnote in enumerate(footnotes)
        }

    def all_notes(self) -> list[str]:
        return [*self.notes, *(f"({mark}) {text}" for text, mark in self.footnote_marks().items())]


@dataclass(frozen=True)
class _Markup:
    bold: str
    plus_minus: str
    at_most: str
    mark: str
    absent: str

    def cells(self, table: Table, row: Row) -> list[str]:
        marks = table.footnote_marks()
        return [self._cell(row.cells.get(column), marks) for column in table.columns]

    def _cell(self, cell: Cell | None, marks: dict[str, str]) -> str:
        if cell is None:
            return self.absent
        text = cell.text_of(cell.mean)
        if cell.is_upper_bound:
            text = f"{self.at_most} {text}"
        if cell.leads:
            text = self.bold % text
        if cell.spread is not None:
            text += f" {self.plus_minus} {cell.text_of(cell.spread)}"
        if cell.footnotes:
            text += self.mark % ",".join(marks[footnote] for footnote in cell.footnotes)
        return text


def suite_title(suite: str) -> str:
    return printable(SUITE_TITLES.get(suite, suite))


def _latex_text(words: str) -> str:
    return printable(words).translate(_LATEX).replace("--", "-{}-")


def _latex_line(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _latex(table: Table) -> str:
    markup = _Markup(r"\textbf{%s}", r"$\pm$", r"$\leq$", r"\textsuperscript{(%s)}", "--")
    spans, rules, start = [], [], 2
    for suite, columns in groupby(suite for suite, _ in table.columns):
        width = len(list(columns))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex_text(suite_title(suite))}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    titles = [_latex_text(table.titles[column]) for column in table.columns]
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}",
        r"\toprule",
        _latex_line("", *spans),
        " ".join(rules),
        _latex_line("Model", *titles),
    ]
    for rows in (table.rows, table.paper_rows):
        if rows:
            lines.append(r"\midrule")
            lines += [_latex_line(_latex_text(r.label), *markup.cells(table, r)) for r in rows]
    lines.append(r"\bottomrule")
    whole_width = rf"\multicolumn{{{1 + len(table.columns)}}}{{l}}"
    for note in table.all_notes():
        for part in textwrap.wrap(note, _LATEX_NOTE_WIDTH):
            lines.append(_latex_line(rf"{whole_width}{{\footnotesize {_latex_text(part)}}}"))
    return "\n".join([*lines, r"\end{tabular}", ""])


def _markdown(table: Table) -> str:
    markup = _Markup("**%s**", "±", "≤", " (%s)", ABSENT)
    titles = [
        f"{markdown_text(suite_title(suite))} {markdown_text(table.titles[suite, metric])}"
        for suite, metric in table.columns
    ]
    rows = [[row.label, *markup.cells(table, row)] for row in (*table.rows, *table.paper_rows)]
    blocks = [markdown_table([["Model", *titles], *rows]), *map(markdown_text, table.all_notes())]
    return "\n\n".join(blocks) + "\n"


def _csv(table: Table) -> str:
    """Write plain numbers. Where seeds are averaged, each column has a twin that ends in _std."""
    averaged = any(row.seeds > 1 for row in table.rows)
    has_matching = any(row.matching for row in table.rows)
    has_footnotes = bool(table.footnote_marks())
    records = []
    for row in (*table.rows, *table.paper_rows):
        record = {"model": _spreadsheet_text(row.name)}
        if averaged:
            record["seeds"] = str(row.seeds)
        for suite, metric in table.columns:
            title, cell = _spreadsheet_text(f"{suite}/{metric}"), row.cells.get((suite, metric))
            record[title] = _number(cell.mean if cell else None)
            if averaged:
                record[f"{title}_std"] = _number(cell.spread if cell else None)
        if has_matching:
            record["matching"] = _spreadsheet_text(row.matching)
        if has_footnotes:
            record["notes"] = _spreadsheet_text(_footnotes_in_words(row))
        records.append(record)
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return buffer.getvalue()


def _footnotes_in_words(row: Row) -> str:
    notes = [
        f"{suite}: {footnote}"
        for (suite, _), cell in row.cells.items()
        for footnote in cell.footnotes
    ]
    return " ".join(dict.fromkeys(notes))


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def _spreadsheet_text(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


FORMATS = {"latex": _latex, "markdown": _markdown, "csv": _csv}
