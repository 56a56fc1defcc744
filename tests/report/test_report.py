import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, cli, write
from playwright.sync_api import expect, sync_playwright

import glnpipe
from glnpipe.report import build_report
from glnpipe.report.formats import Table, latex_document
from glnpipe.support.files import bundled
from glnpipe.support.text import percent

NASTY = "</script><img src=x onerror=alert(1)>"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def compile_latex(path):
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium is installed")
def test_the_page_in_a_browser():
    write(
        "t.csv",
        "a,b,label\n" + "".join(f"{i % 3 + i * 7 % 11 / 6},{i % 5},{['a', NASTY, 'c'][i % 3]}\n" for i in range(300)),
    )
    more = ["sweep.trials=6", "sweep.confirm=2", "sweep.objectives=[final_accuracy,bwt]"]
    cli("sweep", "quickstart", "dataset=table", "dataset.path=t.csv", *more, "output=out")
    write("out/trials/0002/result.json", '{"format": 1, "conf')
    assert "0002/result.json is damaged" in cli("report", "out")
    problems, url = [], Path("out/report.html").resolve().as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or problems.append(request.url)
        )
        page.goto(url)
        expect(page.locator(".warning")).to_contain_text("trials/0002/result.json")
        for descending in (True, False):
            page.get_by_role("button", name="Average").click()
            shown = [float(text) for text in page.locator("#runs tbody td:nth-child(5)").all_inner_texts()]
            assert len(shown) == 7
            assert shown == sorted(shown, reverse=descending)
        page.get_by_role("cell", name="trial 4", exact=True).click()
        expect(page.locator("#chosen")).to_have_text("trial 4")
        assert NASTY in page.locator("#confusion .ytick").all_text_contents()
        assert page.locator(".js-plotly-plot").count() == 7
    assert problems == []


def test_reproduce_writes_every_table_and_figure_and_then_trains_nothing():
    tables = ["4.1", "4.2", "linear"]
    command = ["reproduce", *tables, "dataset=digits", "encoder=none", "seed=0,1", "output=out"]
    assert "16 runs, of which 16" in cli(*command)  # 3 + 4 + 1 settings that the tables do not share
    ours, published = (
        pd.read_csv("out/tables.csv", dtype={"table": str}),
        pd.read_csv(bundled("sweeps") / "tables/published.csv"),
    )
    assert list(ours.columns) == list(published.columns)
    assert list(ours.row[ours.table == "4.2"]) == list(published.row[:5])
    assert list(ours.iloc[2, 2:]) == list(ours.iloc[6, 2:])
    assert "| lr=0.05 (thesis) | 89.2 | 73.1 |" in Path("out/tables/4.2.md").read_text()
    assert " ± " in Path("out/tables/4.2.csv").read_text()
    assert {path.stem for path in Path("out/figures").iterdir()} == {"4.6", "4.7", "4.9a", "4.11", "4.12"}
    assert "of which 0" in cli(*command)
    if shutil.which("pdflatex"):
        compile_latex("out/tables.tex")


def test_figures_that_need_the_data_or_a_model():
    figures = "{a: {kind: saliency, title: '$x^'}, b: {kind: separability, title: b}}"
    cli(
        "reproduce",
        write("mine.yaml", f"{{title: Mine, config: {{keep_model: true}}, rows: {{one: {{}}}}, figures: {figures}}}"),
    )
    assert [path.read_bytes()[1:4] for path in Path("outputs/reproduce/figures").iterdir()] == [b"PNG"] * 2


def test_users_text_stays_text():
    Table("t", ["name", "value"], [["=1+1", "-3.5 ± 0.1"], ["a|b <i>", "-x"]]).write(Path("t"))
    assert Path("t.csv").read_text() == "name,value\n'=1+1,-3.5 ± 0.1\na|b <i>,'-x\n"
    assert r"| a\|b \<i> |" in Path("t.md").read_text()
    assert percent(0.5, 0.7, None) == "60.0 ± 14.1"


@needs_latex
def test_latex_compiles_whatever_the_names():
    table = Table(r"50% & \more", ["a_b", "#"], [["[100,1]", "1 ± 2"], ["*x", r"\input{nowhere} $^~<é>|"]])
    compile_latex(write("t.tex", latex_document([table])))


def test_a_summary_counts_each_seed_once_and_tells_changed_data_apart():
    def save(spread):
        x, y = blobs(spread=spread)
        np.savez("a.npz", x_train=x, y_train=y)

    data = ["dataset=arrays", "dataset.path=a.npz", "learner=ncm"]
    save(1)
    cli("run", "-m", *data, "seed=0,1", "output=outputs/grid")
    glnpipe.run(*data)
    save(3)
    assert "has changed" in cli("run", "-m", *data, "seed=0,1", "output=outputs/grid", fails=True)
    glnpipe.run(*data)
    build_report(Path("outputs"))
    summary = pd.read_csv("outputs/summary.csv")
    assert list(summary.Seeds) == [2, 1]
    assert summary.fingerprint.is_unique
