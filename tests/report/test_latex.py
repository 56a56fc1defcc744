import shutil
import subprocess
from pathlib import Path

import pytest

from glnpipe.report import latex
from glnpipe.report.formats import Bold, Table

SCORE = "-88.8 ± 10.8"
TABLES = [
    Table(
        r"50% & \more",
        ["a_b", "#"],
        [["[100,1]", "1 ± 2"], ["*x", r"\input{nowhere} $^~<é>|"]],
        notes=["A note\n\\input{nowhere}"],
    ),
    Table("Phases", ["", *(f"T{t}" for t in range(20))], [["lr=0.075 (thesis)", *[SCORE] * 20]] * 9),
    Table("Bold", ["", *"abcdefgh"], [["gln", *[Bold(SCORE)] * 8]] * 3),
    Table("Names", ["W" * 70, "m" * 40], [["a/long/path/" * 12, "W" * 60]] * 15),
    Table("Summary", [f"gating.hyperplanes_{n}" for n in range(25)], [["halfspace"] * 20 + [SCORE] * 5] * 90, 20),
]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_tables_of_any_size_and_text_compile_and_fit_a_portrait_page():
    Path("t.tex").write_text(latex.document(TABLES), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout
    assert b"Overfull" not in done.stdout
    assert "resizebox" not in Path("t.tex").read_text(encoding="utf-8")


def test_a_table_that_is_cut_up_loses_no_cell_and_repeats_its_labels():
    rows = [[f"row{row}", *(f"{row}x{column}." for column in range(30))] for row in range(50)]
    lines = latex.tabular(Table("t", ["", *map(str, range(30))], rows)).splitlines()
    for label, *cells in rows:
        parts = [line.removesuffix(r" \\").split(" & ")[1:] for line in lines if line.startswith(f"{label} &")]
        assert len(parts) > 1
        assert [cell for part in parts for cell in part] == cells
