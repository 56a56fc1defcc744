"""Numbers as text, and a table of text as CSV, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glnpipe.support.files import write_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    formula = re.compile(r"(?!-[\d.]+(e-?\d+)?( ± [\d.]+)?$)[=+\-@\t\r]")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and formula.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue()


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"([\\|*`<\[&$~]|(?<![^\W_])_)", r"\\\1", " ".join(cell.split())) for cell in cells)
            return f"| {' | '.join(escaped)} |\n"

        return line(self.header) + "|---|" + "--:|" * (len(self.header) - 1) + "\n" + "".join(map(line, self.rows))

    def latex(self) -> str:
        """A tabular that needs the booktabs package."""
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in [self.header, *self.rows]
        )
        columns = "l" + "r" * (len(self.header) - 1)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def write(self, stem: Path) -> None:
        for suffix, text in {
            "csv": as_csv([self.header, *self.rows]),
            "md": self.markdown(),
            "tex": self.latex(),
        }.items():
            write_text(stem.with_name(f"{stem.name}.{suffix}"), text)


def latex_document(tables: Iterable[Table]) -> str:
    body = "".join(
        f"\\section*{{{table.title.translate(_LATEX)}}}\n"
        f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{table.latex()}}}\n"
        for table in tables
    )
    packages = "\\usepackage{booktabs,graphicx}\n\\usepackage[landscape,margin=2cm]{geometry}"
    return f"\\documentclass{{article}}\n{packages}\n\\begin{{document}}\n{body}\\end{{document}}\n"
