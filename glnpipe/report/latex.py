"""Tables as LaTeX that fits the text of an ordinary portrait page, and needs only the booktabs package.

Long cells are wrapped. A table that is still too wide or too long is cut into several, each with the rows' labels.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from glnpipe.report.formats import Bold, Table

_PAGE_WIDTH = 345  # points: the text of the article class at 10 pt
_PAGE_LINES = 40
_PADDING = 4  # points on either side of a cell
_EM = {r"\small": 9.25, r"\footnotesize": 8.5}  # points
_CELL, _HEADING = 24, 12  # characters to a line

# Upper bounds on the widths of Computer Modern's characters, in ems.
_WIDTHS = {" .,:;il[]!'|-fj": 0.34, "()rst": 0.4, "0123456789/aceogz_$*": 0.5, "bdhknpquvxy": 0.56, "w=+<>±": 0.78}
_WIDTH = {character: width for characters, width in _WIDTHS.items() for character in characters}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_MINUS = re.compile(r"(?<![^ \[])-(?=\d)")


def tabular(table: Table) -> str:
    r"""One or more tabulars to `\input`. The notes come first, as comments to take into a caption.

    >>> print(tabular(Table("Scores", ["Learner", "BWT"], [["er_ace", "-1.5"]])).splitlines()[-4])
    er\_ace & $-$1.5 \\
    """
    widths = _column_widths(table)
    size = r"\small" if _points(widths, r"\small") <= _PAGE_WIDTH else r"\footnotesize"
    if _points(widths, size) > _PAGE_WIDTH and _points(widths[: table.labels], size) > _PAGE_WIDTH / 2:
        numbered = [[str(number), *row] for number, row in enumerate(table.rows, 1)]
        table = replace(table, header=["Row", *table.header], rows=numbered, labels=1)
        widths = _column_widths(table)
    columns = list(_columns_that_fit(widths, table.labels, size))
    parts = [_part(replace(table, rows=rows).part(some)) for rows in _rows_that_fit(table) for some in columns]
    comments = [f"% {' '.join(text.split())}\n" for text in [table.title, *table.notes]]
    body = "\\par\\medskip\n".join(parts)
    return f"{''.join(comments)}{{{size}\\setlength{{\\tabcolsep}}{{{_PADDING}pt}}%\n{body}}}\n"


def document(tables: Iterable[Table]) -> str:
    """A document of these tables, each under its title and above its notes."""
    body = ""
    for table in tables:
        notes = _escaped(" ".join(table.notes))
        body += f"\\subsection*{{{_escaped(table.title)}}}\n{tabular(table)}"
        body += f"\\par\\nopagebreak\\medskip{{\\noindent\\footnotesize {notes}\\par}}\n"
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n\\sloppy\n"
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"


def _escaped(text: str) -> str:
    return "$-$".join(piece.translate(_ESCAPES) for piece in _MINUS.split(" ".join(text.split())))


def _lines(cell: str, length: int = _CELL) -> list[str]:
    """A cell's lines. A long name is broken after a dot, a slash or an underscore where it has one."""
    if len(cell) <= length:
        return [cell]
    lines = [""]
    for word in re.findall(r"[^ ._/]*[ ._/]?", " ".join(cell.split())):
        for piece in textwrap.wrap(word, _CELL, drop_whitespace=False):
            if lines[-1] and len(lines[-1]) + len(piece.rstrip()) > length:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _ems(cell: str, length: int = _CELL) -> float:
    def width(line: str) -> float:
        others = (1.03 if character in "MWm%@&#—" else 0.8 for character in line if character not in _WIDTH)
        return sum(_WIDTH.get(character, 0) for character in line) + sum(others) + 0.45 * len(_MINUS.findall(line))

    return max(map(width, _lines(cell, length))) * (1.16 if isinstance(cell, Bold) else 1)


def _column_widths(table: Table) -> list[float]:
    return [
        max([_ems(name, _HEADING), *map(_ems, cells)]) for name, *cells in zip(table.header, *table.rows, strict=True)
    ]


def _points(widths: list[float], size: str) -> float:
    return sum(widths) * _EM[size] + 2 * _PADDING * (len(widths) - 1)


def _columns_that_fit(widths: list[float], labels: int, size: str) -> Iterator[list[int]]:
    columns: list[int] = []
    for column in range(labels, len(widths)):
        if columns and _points([widths[each] for each in [*range(labels), *columns, column]], size) > _PAGE_WIDTH:
            yield columns
            columns = []
        columns.append(column)
    yield columns


def _rows_that_fit(table: Table) -> Iterator[list[list[str]]]:
    rows: list[list[str]] = []
    lines = 0
    for row in table.rows:
        height = max(len(_lines(cell)) for cell in row)
        if rows and lines + height > _PAGE_LINES:
            yield rows
            rows, lines = [], 0
        rows.append(row)
        lines += height
    yield rows


def _part(table: Table) -> str:
    alignments = "l" * table.labels + "r" * (len(table.header) - table.labels)

    def line(cells: list[str], length: int, anchor: str) -> str:
        texts = []
        for cell, alignment in zip(cells, alignments, strict=True):
            lines = _lines(cell, length)
            text = r"\\".join(map(_escaped, lines))
            if len(lines) > 1:
                text = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
            texts.append(rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text)
        return " & ".join(texts) + r" \\"

    rows = [line(row, _CELL, "t") for row in table.rows]
    head = [rf"\noindent\begin{{tabular}}{{@{{}}{alignments}@{{}}}}", r"\toprule", line(table.header, _HEADING, "b")]
    return "\n".join([*head, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}%\n"])
