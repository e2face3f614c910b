"""A part of a report that spans its sections, such as one model under several readouts."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from editclevr_hf.results.text import Rows


@dataclass(frozen=True)
class Overview:
    """All of its text is plain, and each format escapes it."""

    title: str
    sentences: Sequence[str]
    file_name: str  # of the figure, without a suffix
    figure: Figure
    table: Rows = ()  # the first row is the header
    shows_table: bool = False  # whether the HTML page opens with the table unfolded
