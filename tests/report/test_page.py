import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from report import made

from glnpipe.report import build_report

NASTY = "</script><img src=x onerror=alert(1)>"
LONG = [f"the long name of a breed of dog, number {number}" for number in range(100)]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
SCORES = [0.5, 0.8649, "pruned", 0.8649, "failed", 0.7, 0.6, 0.3]  # trials 1 and 3 tie


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium is installed")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture
def opened(browser):
    """Opens a directory's page. No page may raise an error, show a dialog or load anything."""
    problems, page = [], browser.new_page(viewport={"width": 1366, "height": 800})
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda to: "report.html" in to.url or to.url[:5] in ("data:", "blob:") or problems.append(to))

    def open_page(root):
        page.goto(build_report(Path(root)).page.resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    page.close()
    assert problems == []


def traces(page, plot):
    return {trace.get("name"): trace for trace in page.evaluate("id => document.getElementById(id).data", plot)}


def curves(page):
    """For each panel's title, each curve's last value by its name."""
    return page.evaluate(
        """() => Object.fromEntries([...document.querySelectorAll("#curves .plot")].map((plot) => [
            plot.layout.title.text.replaceAll("<br>", " "),
            Object.fromEntries(plot.data.filter((trace) => trace.name).map((trace) => [trace.name, trace.y.at(-1)])),
        ]))"""
    )


def click_point(page, plot, trace):
    """Click, as a reader would, on the last point of a trace."""
    point = page.locator(f"#{plot} .scatterlayer .trace").nth(list(traces(page, plot)).index(trace)).locator(".point")
    point.last.scroll_into_view_if_needed()
    box = point.last.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(f"#{plot} .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def test_grouping_filtering_and_reloading(opened, no_figures):
    finals = {("gln", "ci"): 0.8, ("gln", "cir2"): 0.6, ("slda", "ci"): 0.4, ("slda", "cir2"): 0.2}
    for (learner, scenario), final in finals.items():
        for seed in range(3):
            run = made.result(final + 0.01 * seed, seed, learner, scenario, metrics={"cells": [1, 2, 10 * seed]})
            run.write(Path(f"out/{learner}-{scenario}-{seed}"))
    page, title = opened("out"), "Mean accuracy (%) on test data"
    page.get_by_label("Group by").select_option("learner")
    assert curves(page) == {
        f"{title}: scenario=ci": {"learner=gln": 81, "learner=slda": 41},
        f"{title}: scenario=cir2": {"learner=gln": 61, "learner=slda": 21},
    }
    assert traces(page, "curves-0")[None]["y"][2:4] == [40, 42]  # the band
    page.get_by_label("Group by").select_option("scenario")
    page.get_by_label("slda", exact=True).check()
    page.get_by_role("cell", name="21.0 ± 1.0").click()
    page.get_by_role("button", name="seed 2").click()
    for _ in range(2):
        expect(page.locator("#run-name")).to_have_text("slda cir2, seed 2")
        assert curves(page) == {title: {"scenario=ci, learner=slda": 41, "scenario=cir2, learner=slda": 21}}
        expect(page.locator("#scores-test tbody tr:visible")).to_have_count(2)
        page.reload()
    expect(page.locator("#run-facts")).to_contain_text("cells20")
    expect(page.locator("#shared")).to_contain_text("datasetdigits")
    page.get_by_label("Show").select_option("cells")
    assert set(curves(page)["cells on test data"].values()) == {10}


def test_a_search_opens_on_its_winner_and_its_points_open_their_trials(opened):
    page = opened(made.search("out", SCORES, tested=[0.95, 0.97], classes=["a", NASTY, "c"]))
    expect(page.locator(".headline")).to_contain_text("Trial 1 won, with final_accuracy 86.5% on validation.")
    expect(page.locator(".headline")).to_contain_text("With seed=1000 it gives final_accuracy 95.0%.")
    expect(page.locator("#run-name")).to_have_text("trial 1")
    assert page.locator("#trials-0 td:first-child").all_inner_texts() == list("13560724")
    for plot in ("history", "slice-1", "parallel"):
        assert traces(page, plot)["best"]["customdata"] == ["trials/0001"]  # of the two that tie
    assert page.locator("#run-classes .heatmap-label").all_text_contents()[-1] == "86.5"
    assert traces(page, "run-confusion")[None]["hovertext"][1][0].startswith("&lt;/script&gt;")

    assert traces(page, "history")["failed"]["hovertext"][0].endswith("failed: the weights diverged")
    click_point(page, "slice-1", "pruned")
    expect(page.locator("#run-about")).to_contain_text("pruned after phase 2 of 3")
    click_point(page, "history", "failed")
    expect(page.locator("#run-about")).to_contain_text("failed: the weights diverged")
    page.get_by_role("button", name="learner.lr").first.click()
    rates = list(map(float, page.locator("#trials-0 td:nth-child(4)").all_inner_texts()))
    assert rates == sorted(rates, reverse=True)
    page.locator("#trials-0").get_by_role("cell", name="70.0").click()
    expect(page.locator("#run-name")).to_have_text("trial 5")

    page.get_by_label("Group by").select_option("learner.gating")
    assert curves(page)["Mean accuracy (%) on validation data"] == {
        "trial 1, best of 4 with learner.gating=halfspace": 86.5,
        "trial 6, best of 2 with learner.gating=sampled": 60,
    }
    with page.expect_download() as download:
        page.locator(".card:has(#history) .save").click()
    assert download.value.suggested_filename == "Validation-final-accuracy-by-trial.svg"
    assert "Validation final_accuracy by trial" in Path(download.value.path()).read_text()


def test_a_pareto_front_opens_its_trials_and_lines_stay_whole(opened):
    scores = [(0.9, -0.3), (0.5, -0.1), (0.6, -0.4), "failed", (0.4, -0.2)]
    page = opened(made.search("out", scores, objectives=["final_accuracy", "bwt"]))
    assert traces(page, "pareto")["Pareto front"]["customdata"] == ["trials/0000", "trials/0001"]
    click_point(page, "pareto", "Pareto front")
    expect(page.locator("#run-name")).to_have_text("trial 1")
    lines = traces(page, "parallel")["other trials"]["x"]  # two of these three trials have no gating.hyperplanes
    assert [place is None for place in lines] == 3 * [False, False, False, False, False, True]


# The texts that lie outside their plot or on one another, and what makes the page wider than the window.
MISPLACED = """() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
    for (const card of document.querySelectorAll(".card")) {
        const frame = card.getBoundingClientRect();
        const texts = [...card.querySelectorAll("svg text, .save")].filter((text) => text.textContent.trim())
            .map((text) => [text.textContent, text.getBoundingClientRect()]).filter(([, box]) => box.width);
        texts.forEach(([text, a], index) => {
            if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom) {
                found.push(text);
            }
            for (const [other, b] of texts.slice(0, index)) {
                const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
                const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
                if (across > 1 && down > 2) found.push(`${text} on ${other}`);
            }
        });
    }
    return found;
}"""


def test_nothing_overlaps_or_is_cut_off_on_a_laptop_a_phone_or_paper(opened):
    page = opened(made.search("out", SCORES, tested=[0.95, 0.97], classes=LONG, phases=50))
    assert page.evaluate(MISPLACED) == []
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 800})
    assert page.evaluate(MISPLACED) == []
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(MISPLACED) == []


def test_too_many_curves_still_show_every_group_and_leave_room_for_the_plot(opened, no_figures):
    for number in range(30):
        made.result(options={"size": number // 6, "rate": number % 6}).write(Path(f"out/{number}"))
    page = opened("out")
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Group by").select_option("learner.size")
    (names,) = curves(page).values()
    assert {name.split(",")[0] for name in names} == {f"learner.size={size}" for size in range(5)}
    expect(page.locator("#curves-note")).to_contain_text("20 of 30 curves are drawn")
    assert page.locator("#curves-0 .nsewdrag").bounding_box()["height"] > 220


def test_a_reproduction_leads_with_its_difference_from_the_thesis(opened):
    more = {"compared": False, "more": lambda *_: {"phases": 9, "classes": 10}}
    page = opened(made.table("out", {"lr=0.05": {"": [0.42]}, NASTY: {"": [0.1]}}, name="4.2", **more))
    first = page.locator("section").first
    expect(first.locator(".headline")).to_contain_text("ours differ from the thesis's by +1.3")
    expect(first.get_by_role("cell", name=NASTY)).to_be_visible()


def test_choosing_among_searches_of_which_one_has_only_begun(opened):
    made.search("out/a", ["failed"], total=5)
    made.search("out/b", [0.5, 0.7], scenario="cir2")
    page = opened("out")
    expect(page.locator(".headline:visible")).to_have_text("No trial has completed.")
    expect(page.locator("#run-about")).to_contain_text("the weights diverged")
    page.locator("#which-search").select_option("b")
    expect(page.locator(".headline:visible")).to_contain_text("Trial 1 won")
    expect(page.locator("#run-about")).to_contain_text("b/trials/0001")


# Playwright cannot drive a stock Firefox, so a script in the page prints what was drawn, and closes the window.
PROBE = """<script>
function tell(found) { dump(`\\nFOUND ${JSON.stringify(found)}\\n`); close(); }
onerror = (error) => tell({ error });
onunhandledrejection = (event) => tell({ error: String(event.reason) });
new MutationObserver(() => tell({
    run: document.getElementById("run-name").textContent,
    plots: document.querySelectorAll(".plot .gtitle").length,
})).observe(document.body, { attributeFilter: ["data-ready"] });
</script>"""
PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "dom.allow_scripts_to_close_windows": True,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@pytest.mark.skipif(not FIREFOX, reason="no Firefox is installed")
def test_the_page_loads_in_firefox(tmp_path, monkeypatch):
    page = build_report(made.search("out", SCORES, tested=[0.95, 0.97])).page.resolve()
    page.write_text(page.read_text("utf-8").replace("<body>", f"<body>{PROBE}", 1), "utf-8")
    Path("profile").mkdir()
    lines = [f'user_pref("{key}", {json.dumps(value)});\n' for key, value in PREFERENCES.items()]
    Path("profile/user.js").write_text("".join(lines))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")  # or it would not heed services.settings.server
    command = [FIREFOX, "--headless", "--offline", "--no-remote", "--profile", tmp_path / "profile", page.as_uri()]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert 'FOUND {"run":"trial 1","plots":11}' in output
