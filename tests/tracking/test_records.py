import re
import shutil
from pathlib import Path

from tracking.made_up import result, stored

from glnpipe.results.layout import Layout, write_index, write_order
from glnpipe.results.record import Result
from glnpipe.results.storage import Manifest
from glnpipe.tracking import records
from glnpipe.tracking.places import place_of


def test_any_class_names_give_plain_and_distinct_keys():
    names = ["cat", 7, "a b", "a.b", "a_b", "猫", "犬", "*", "x" * 300, "x" * 301, ""]
    keys = [records.plain(name) for name in names]
    assert keys[:2] == ["cat", "7"]
    assert len(set(keys)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_]{1,80}", key) for key in keys)


def test_tables_keep_the_classes_own_names():
    record = records.of_result(Path.cwd(), result(classes=["T-shirt/top", "猫", 3]))
    assert [row[1] for row in record.tables["class_by_phase"][1][-3:]] == ["T-shirt/top", "猫", "3"]


def test_only_replicates_share_a_variant_and_only_like_data_a_benchmark():
    def about(**changes):
        return records.of_result(Path.cwd(), result(**changes)).config["glnpipe"]

    base, config = about(), result().config
    assert about(seed=1) == base
    for other in (about(config={"learner": config["learner"] | {"lr": 9}}), about(sources={"the code of mine": "1"})):
        assert (other["benchmark"] == base["benchmark"], other["variant"] == base["variant"]) == (True, False)
    for change in ({"scenario": config["scenario"] | {"per_class": 5}}, {"fingerprint": "1"}, {"split": "validation"}):
        other = about(config=change)
        assert (other["benchmark"] == base["benchmark"], other["variant"] == base["variant"]) == (False, False)


def test_the_disk_gives_job_type_group_and_cells():
    root = Path("compare").resolve()
    shutil.copytree(stored() / "sweep", root / "searches/gln")
    write_order(root / "runs", ["listed"])
    cells = {"GLN": {"CI": ["searches/gln/confirmations/new"]}, "LDA": {"CI": ["runs/listed"]}}
    tuned = Layout(title="", cells=cells, searches={"GLN": {"CI": "searches/gln"}})
    write_index(root, {"a": tuned, "b": Layout(title="", cells={"same": {"": ["runs/listed"]}})})
    study, gln = "quickstart-ab5e0df6", [("a", "GLN", "CI")]
    expected = {
        "searches/gln": ("search", study, gln),
        "searches/gln/trials/0001": ("trial", study, gln),
        "searches/gln/trials/0001/seed-2": ("trial", study, gln),
        "searches/gln/confirmations/new": ("confirmation", study, gln),
        "searches/gln/confirmations/of a former winner": ("confirmation", study, []),
        "runs/listed": ("run", "compare", [("a", "LDA", "CI"), ("b", "same", "")]),
        "../outputs/runs/20270104-120000-ab12": ("run", None, []),
    }
    for name, (job_type, group, cells) in expected.items():
        place = place_of((root / name).resolve())
        assert (place.job_type, place.group, place.cells) == (job_type, group, cells), name


def test_an_extended_search_has_no_winner_until_it_ends():
    search = (stored() / "sweep").resolve()
    assert (records.read(search).state, records.read(search).summary["winner"]) == ("complete", 3)
    Manifest.read(search).model_copy(update={"trials": 10}).write(search)
    assert (records.read(search).state, records.read(search).summary["winner"]) == ("superseded", None)


def test_a_trial_that_could_not_be_composed_has_a_record():
    blank = Result(name="trial 2", trial=2, config={"learner": "slda", "learner.lr": 9}, split="validation")
    record = records.of_result(Path.cwd(), blank.failed("There is no learner.lr."))
    assert (record.state, record.rows, record.summary["error"]) == ("failed", [], "There is no learner.lr.")
