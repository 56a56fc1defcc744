from pathlib import Path

import numpy as np
import pytest
from helpers import write
from matplotlib.figure import Figure as Canvas
from report import made

from glnpipe import commands
from glnpipe.config.compose import Composer
from glnpipe.config.files import Figure
from glnpipe.report import build_report
from glnpipe.report.figures import KINDS
from glnpipe.results.record import Result

FINALS = {"gln": {"ci": [0.50, 0.52], "cir2": [0.90, 0.94]}}


@pytest.fixture
def drawn(monkeypatch):
    """The figures that would be saved, by their files' names."""
    figures = {}

    def save(figure, path, **_):
        figures[path.name.split(".", 2)[2]] = figure
        path.write_bytes(b"")

    monkeypatch.setattr(Canvas, "savefig", save)
    return figures


def table(kind, finals=FINALS, **more):
    return made.table("out", finals, compared=False, figures={"f": Figure(kind=kind, title="A title")}, **more)


def test_curves_keep_columns_apart_and_their_axes_fit_the_data(drawn):
    build_report(table("curves"))
    ci, cir2 = drawn["f.png"].axes
    assert (ci.get_title(), cir2.get_title()) == ("ci", "cir2")
    assert [axes.lines[0].get_ydata()[-1] for axes in (ci, cir2)] == pytest.approx([51, 92])
    assert ci.collections[0].get_paths()[0].vertices[:, 1].min() == pytest.approx(51 - 2**0.5)
    assert 85 < cir2.get_ylim()[0] < cir2.get_ylim()[1] < 100


def test_classes_in_other_orders_are_not_averaged_under_one_name(drawn):
    build_report(table("classes", {"gln": {"": [0.5, 0.6]}}, more=lambda _, seed: {"classes": list("aba")[seed:][:2]}))
    assert [text.get_text() for text in drawn["f.png"].legends[0].texts] == ["arrival 1", "arrival 2"]


def test_a_comparison_shows_its_intervals(drawn):
    build_report(made.table("out", FINALS))
    interval = drawn["comparison-scores.pdf"].axes[0].lines[0].get_xdata()
    assert interval == pytest.approx([51 - 12.7062, 51 + 12.7062])  # Student's t for 1 degree of freedom
    assert "comparison-curves.pdf" in drawn


def test_a_comparison_plots_accuracy_against_memory(drawn):
    finals = FINALS | {"slda": {"ci": [0.3, 0.4], "cir2": [0.6, 0.7]}}
    sizes = {"gln": 2 * 10**8, "slda": 5000}
    build_report(made.table("out", finals, more=lambda row, _: {"state_bytes": sizes[row]}))
    ci, cir2 = drawn["comparison-memory.png"].axes
    assert (ci.get_title(), cir2.get_title(), ci.get_xscale()) == ("ci", "cir2", "log")
    dots = np.concatenate([line.get_xydata() for line in cir2.lines[::2]])
    assert dots == pytest.approx(np.array([[2e8, 92], [5000, 65]]))


def test_a_grid_gets_a_panel_for_each_task_and_a_search_gets_no_figure(drawn):
    build_report(made.search("search", [0.5, 0.6], tested=[0.5]))
    assert not drawn
    for learner, scenario in np.ndindex(2, 2):
        made.result(learner=f"l{learner}", scenario=f"s{scenario}").write(Path(f"out/{learner}{scenario}"))
    build_report(Path("out"))
    assert [axes.get_title() for axes in drawn["curves.png"].axes] == ["scenario=s0", "scenario=s1"]
    assert [text.get_text() for text in drawn["curves.png"].legends[0].texts] == ["learner=l0", "learner=l1"]


def test_a_figure_is_drawn_again_only_when_its_results_change(drawn):
    build_report(table("curves"))
    drawn.clear()
    build_report(Path("out"))
    assert not drawn
    build_report(table("curves", {"gln": {"ci": [0.5, 0.6]}}))
    assert set(drawn) == {"f.png", "f.pdf"}


def test_many_classes_with_long_names_make_a_heat_map(drawn):
    names = [f"the long name of class number {number}" for number in range(100)]
    build_report(table("shares", {"gln": {"": [0.5]}}, more=lambda *_: {"classes": names, "phases": 50}))
    assert drawn["f.png"].axes[0].images[0].get_array().shape == (100, 50)


def test_every_kind_is_written_as_png_and_pdf_and_reaches_the_page():
    figures = ", ".join(f"{kind}: {{kind: {kind}, title: '$x^'}}" for kind in KINDS)
    file = write(
        "mine.yaml", f"{{title: Mine, config: {{keep_model: true}}, rows: {{_a: {{}}}}, figures: {{{figures}}}}}"
    )
    commands.reproduce(Composer(), [file], ["output=out"])
    for kind in KINDS:
        assert Path(f"out/figures/{kind}.png").read_bytes()[1:4] == b"PNG"
        assert Path(f"out/figures/{kind}.pdf").read_bytes()[1:4] == b"PDF"
    assert Path("out/report.html").read_text().count('<img src="data:image/png') == len(KINDS)


def test_a_figure_starts_no_library_that_a_result_names_and_costs_no_report(capsys):
    root = table("separability", {"gln": {"": [0.5]}})
    directory = next(root.glob("runs/*"))
    result = Result.read(directory)
    result.config["dataset"] = {"name": "x", "_target_": "os.mkdir", "path": "made"}
    result.write(directory)
    assert build_report(root).page.exists()
    assert "Figure f is not drawn. It needs os.mkdir" in capsys.readouterr().err
    assert not Path("made").exists()
