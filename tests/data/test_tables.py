import os
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from glnpipe.data.giveaways import numbers_the_rows
from glnpipe.data.scenarios import custom
from glnpipe.data.sources.table import Table
from glnpipe.support.errors import UserError

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], 100)
X = (RNG.normal(0, 900, (300, 3)) + 500 * Y[:, None]).round(2)
LABELS = np.array(["cat", "dog", "zébu"])[Y]
FRAME = pd.DataFrame(X, columns=["length", "höhe", "mass"]).assign(label=LABELS)
ODD = np.arange(300) % 2 == 1
CLEAN = "a,b,label\n1.5,2,NA\n3,4,007\n5,-6e1,NA\n"


def csv(frame=FRAME, **form):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | form)


def formatted(form):
    return FRAME[["length", "höhe", "mass"]].map(form).assign(label=LABELS)


def read(content, **settings):
    """The samples of a file, or of one that is written with `content`, and their features as lists."""
    if not isinstance(content, Path):
        Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        content = "t.csv"
    samples = Table(path=str(content), **settings).open()
    return samples, samples.read(slice(None), None).tolist()


def assert_clean(content, **settings):
    samples, x = read(content, **settings)
    assert x == X.astype(np.float32).tolist()
    assert samples.labels == LABELS.tolist()
    return " ".join(samples.notes)


SAVED = {
    "clean": csv(),
    "bom_crlf": "\ufeff" + csv(lineterminator="\r\n"),
    "old_mac": csv(lineterminator="\r"),
    "windows_1252": csv().encode("cp1252"),
    "utf_16": csv(sep="\t").encode("utf-16"),
    "sep_line": "sep=;\n" + csv(sep=";"),
    "pipes": csv(sep="|"),
    "spaces": csv().replace(",", " , "),
    "empty_cells_around": "," + csv().replace("\n", ",\n,") + ",,\n\n",
    "decimal_comma": csv(sep=";", decimal=","),
    "quoted_decimal_comma": csv(decimal=","),
    "thousands_commas": csv(formatted("{:,.2f}".format)),
    "thousands_points": csv(formatted(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", ".")), sep=";"),
    "thousands_spaces": csv(formatted(lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "\u202f")), sep=";"),
    "accounting": csv(formatted(lambda x: f"(${-x})" if x < 0 else f"${x}")),
    "title": "Measurements, by label\nlabel\n\n" + csv(),
    "header_case": csv(FRAME.rename(columns={"label": "Label "})),
    "header_line_break": csv(FRAME.rename(columns={"mass": "mass\n(kg)"})),
    "header_again": csv(FRAME[:150]) + csv(FRAME[150:]),
    "total_row": csv() + "1,2,3,Total\n",
    "total_under_ids": csv(index=True) + "Sum,1,2,3,\n",
    "footnote": csv() + "\nSource: our own measurements\n",
    "label_case": csv(FRAME.assign(label=np.where(ODD, LABELS, np.char.title(LABELS)))),
    "label_accents": csv(FRAME.assign(label=np.where(ODD, LABELS, [unicodedata.normalize("NFD", x) for x in LABELS]))),
    "label_again_as_number": csv(FRAME.assign(target=Y)),
    "label_again_as_text": csv(FRAME.assign(latin=np.array(["felis", "canis", "bos"])[Y])),
    "label_again_one_hot": csv(FRAME.join(pd.get_dummies(FRAME.label, prefix="label"))),
    "label_again_as_a_flag": csv(FRAME.assign(isCat=1 * (Y == 0))),
    "empty_column": csv(FRAME.assign(remarks=np.nan)),
    "lists_as_text": csv(pd.DataFrame({"embedding": X.tolist(), "label": LABELS})),
}


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(name):
    assert_clean(SAVED[name])


def test_what_was_converted_or_left_out_is_noted():
    assert assert_clean(SAVED["clean"]) == ""
    assert "'Cat' with 'cat'" in assert_clean(SAVED["label_case"])
    assert "row 302" in assert_clean(SAVED["total_row"])
    assert "'target' (the label again)" in assert_clean(SAVED["label_again_as_number"])


def test_spreadsheets_and_parquet():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"about": ["read me"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert_clean(Path("t.xlsx"))
    pd.DataFrame({"embedding": list(X), "tokens": [["a"]] * 300, "label": LABELS}).to_parquet("t.parquet")
    assert_clean(Path("t.parquet"), ignore=["tokens"])
    FRAME.astype({"label": "category", "mass": "Float64"}).set_index("label").to_parquet("t.parquet")
    assert_clean(Path("t.parquet"))
    FRAME.assign(seen=pd.date_range("2026-01-01", periods=300)).to_parquet("t.parquet")
    with pytest.raises(UserError, match="'seen' holds the date"):
        read(Path("t.parquet"))


IDS = {
    "from_one": np.arange(1, 301),
    "falling_floats": np.arange(300.0)[::-1],
    "in_tens": np.arange(300) * 10**13,
    "shuffled": RNG.permutation(300),
    "with_gaps": np.sort(RNG.permutation(1500)[:300]),
    "shuffled_with_gaps": RNG.permutation(1500)[:300],
    "with_a_few_twice": np.r_[np.arange(295), np.arange(5)],
    "for_each_class": np.arange(300) % 100,
    "of_two_joined_files": np.arange(300) % 230,
    "coded_by_class": 10_000 * Y + np.arange(300) % 100,
    "text": [f"S{n:04}" for n in range(300)],
    "file_names": [f"{n}.png" for n in range(300)],
    "hashes": [RNG.bytes(4).hex() for _ in range(300)],
}


@pytest.mark.parametrize("name", IDS)
def test_a_column_that_numbers_the_rows_is_never_learned(name):
    frame = FRAME.copy()
    frame.insert(2, "size", IDS[name])
    assert "Left out column 'size'" in assert_clean(csv(frame))


def test_sparse_ids_go_by_their_name_or_else_get_a_question():
    ids = np.sort(RNG.choice(10**8, 300, replace=False))
    assert_clean(csv(FRAME.assign(PatientId=ids)))
    with pytest.raises(UserError, match=r"sorted both by class and by column 'price'.*dataset.keep"):
        read(csv(FRAME.assign(price=ids)))
    assert read(csv(FRAME.assign(price=ids)), keep=["price"])[0].columns[-1] == "price"


@pytest.mark.parametrize(("name", "form"), [("patient_id", int), ("PatientID", "P{}".format), ("Subject #", int)])
def test_subjects_that_each_have_one_class_get_a_question(name, form):
    subjects = np.random.default_rng(0).permutation(30).repeat(10)
    frame = FRAME.assign(**{name: list(map(form, subjects))}).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match=rf"each of the 30 values in column '{name}'.*other subjects"):
        read(csv(frame))
    assert read(csv(frame), keep=[name])[0].columns[-1].startswith(name)
    of_any_class = frame.assign(**{name: list(map(form, subjects))})
    assert read(csv(of_any_class))[0].columns[-1].startswith(name)


def test_a_feature_that_only_one_class_has_is_learned():
    assert read(csv(FRAME.assign(label_horns=Y == 2)))[0].columns[-1] == "label_horns"


def test_a_column_of_split_names_gives_the_split():
    splits = np.array(["Train", "val", "train", "test"])[np.arange(300) % 4]
    samples, x = read(csv(FRAME.assign(set=splits)))
    order = np.argsort(splits == "test", kind="stable")
    assert (x, samples.labels) == (X[order].astype(np.float32).tolist(), LABELS[order].tolist())
    assert samples.is_test.tolist() == [False] * 225 + [True] * 75
    assert samples.notes[0] == "Took the split from column 'set'."
    assert read(csv(FRAME.assign(set=np.where(ODD, "val", "train"))))[0].is_test.sum() == 150
    assert not read(csv(FRAME.assign(set=splits)), ignore=["Set"])[0].is_test.any()
    samples, _ = read(csv(FRAME.assign(vehicle=np.where(ODD, "train", "bus"))))
    assert samples.columns[-1] == "vehicle=train"


@pytest.mark.parametrize("rows", [12, 40, 300, 5000])
def test_measured_whole_numbers_are_not_taken_for_ids(rows):
    rng, y = np.random.default_rng(rows), np.sort(np.arange(rows) % 3)
    for spread in np.geomspace(2, 1e9, 150):
        for values in (rng.uniform(0, spread, rows), rng.normal(y, 1) * spread, rng.lognormal(0, 2, rows) * spread):
            assert not numbers_the_rows(values.round(), y)
    assert rows < 300 or not numbers_the_rows(np.arange(rows) % 24, y)  # the hour of the day


def test_categories_become_one_hot():
    text = "colour,tame,ok,code,label\nred,yes,True,1,a\ngrey,No,false,2,b\n Red ,no,TRUE,1,a\n,yes,False,1,b\n"
    samples, x = read(text, categories=["code"])
    assert samples.columns == ["colour=grey", "colour=red", "tame=no", "tame=yes", "ok", "code=1", "code=2"]
    assert x == [[0, 1, 0, 1, 1, 1, 0], [1, 0, 1, 0, 0, 0, 1], [0, 1, 1, 0, 1, 1, 0], [0, 0, 0, 1, 0, 1, 0]]
    assert samples.notes == ["Made one-hot features of 'colour', 'tame', 'code'."]


def test_the_training_table_alone_decides_the_categories():
    Path("test.csv").write_text("label,Colour\nall,RED\nb,blue\n")
    samples, x = read("colour,label\nred,all\ngrey,b\nred,all\ngrey,b\n", test_path="test.csv")
    assert x[4:] == [[0, 1], [0, 0]]
    assert "'blue'" in samples.notes[-1]


def test_missing_numbers_are_dropped_or_flagged_on_request():
    text = CLEAN.replace("3,4", "3,n/a") + "6,,007\n7,8,007\n"
    assert read(text, missing="drop")[1] == [[1.5, 2], [5, -60], [7, 8]]
    assert read(text, missing="flag")[1] == [[1.5, 2, 0], [3, 0, 1], [5, -60, 0], [6, 0, 1], [7, 8, 0]]


def test_rows_without_a_label_are_dropped_on_request():
    samples, x = read(CLEAN + "7,8,\n9,1, \n", missing="drop")
    assert (samples.labels, x) == (["NA", "007", "NA"], [[1.5, 2], [3, 4], [5, -60]])
    assert "Left out 2 of 5 rows for a missing label." in samples.notes
    pd.DataFrame({"a": [0.5, 1.5, 2.5], "label": pd.array([1, None, 2])}).to_parquet("t.parquet")
    assert list(map(str, read(Path("t.parquet"), missing="drop")[0].labels)) == ["1", "2"]


def test_labels_that_only_look_alike_stay_apart():
    labels = ["007", "7", "7.0", "NA", "1.1", "1.10", "total", "average"] * 10
    samples, _ = read("a,label\n" + "".join(f"0.5,{label}\n" for label in labels))
    assert samples.labels == [label.replace("7.0", "7") for label in labels]
    assert read("x,label\n1,a\n2,A\n", label_case="keep")[0].labels == ["a", "A"]
    assert read("x,label\n1,a\n2,A\n", label_case="join")[0].labels == ["a", "a"]


def test_a_numbered_text_table_goes_with_a_parquet_test_table():
    FRAME.assign(label=Y)[~ODD].to_parquet("test.parquet")
    samples, _ = read(csv(FRAME.assign(label=Y)[ODD]), test_path="test.parquet")
    assert samples.labels[:150] == samples.labels[150:] == list(map(str, Y[ODD]))


def test_a_comma_before_three_digits_is_read_as_told():
    text = 'a,label\n"1,234",x\n"5,678",y\n'
    assert read(text, decimal="point")[1] == [[1234], [5678]]
    np.testing.assert_allclose(read(text, decimal="comma")[1], [[1.234], [5.678]], rtol=1e-6)


def test_a_later_table_that_shows_no_decimal_mark_has_that_of_the_first():
    Path("test.csv").write_text("a;label\n1.234;x\n")
    assert read("a;label\n0,5;x\n", test_path="test.csv")[1] == [[0.5], [1234]]
    for separator in ",\t":
        Path("test.csv").write_text("a,label\n1.125,x\n".replace(",", separator))
        assert read("a;label\n0,5;x\n", test_path="test.csv")[1] == [[0.5], [1.125]]


def test_errors_of_formulas_are_missing_numbers():
    assert read(CLEAN.replace("3,4", "3,#DIV/0!"), missing="drop")[1] == [[1.5, 2], [5, -60]]


BAD = {
    "row 3, column 'set' holds 'unused'": "a,set,label\n1,train,x\n2,unused,x\n3,test,y\n4,train,y\n",
    "several test splits": "a,set,label\n1,train,x\n2,test_id,x\n3,test_ood,y\n4,train,y\n",
    "by class and by column 'at'": csv(
        FRAME.assign(at=np.sort(X[:, 0]) + 1e4 * ODD, set=np.where(ODD, "test", "train"))
    ),
    "'2.665' beside '440'.*dataset.decimal": "a;label\n440;x\n2.665;y\n",
    "by class and by column 'moment'": csv(FRAME.assign(moment=1.7e9 + RNG.exponential(size=300).cumsum())),
    "row 3, column 'set' holds '', which is no split": "a,set,label\n1,train,x\n2,,x\n3,test,y\n4,train,y\n",
    "row 3, column 'b' is empty.*dataset.missing": CLEAN.replace("3,4", "3,"),
    "row 4, column 'b' holds 'n/a'": CLEAN.replace("\n3,4", "\n\n3,n/a"),
    "row 3, column 'b' holds inf": CLEAN.replace("3,4", "3,inf"),
    "row 3, column 'b' holds '<4'": CLEAN.replace("3,4", "3,<4"),
    "row 3 has no label": CLEAN.replace("007", ""),
    "row 3 has more cells": CLEAN.replace("007", "007,9"),
    "line 302, saw 5": csv() + "1,2,3,cat,5\n",
    "Did you mean labels": CLEAN.replace("label", "labels"),
    "two columns named 'a'": CLEAN.replace("a,b", "a,a"),
    "dataset.decimal=comma if": 'a,label\n"1,234",x\n"5,678",y\n',
    "dataset.label_case=keep": "x,label\n1,a\n2,A\n",
    "'seen' holds the date .*dataset.ignore": csv(FRAME.assign(seen=pd.date_range("2026-01-01", periods=300))),
    "holds the date or time '3 Mar 2024'": csv(FRAME.assign(seen="3 Mar 2024")),
    "holds the date or time '01.02.2024'": csv(FRAME.assign(seen="01.02.2024"), sep=";", decimal=","),
    "kg', which is not a plain number": csv(FRAME.assign(mass=[f"{x} kg" for x in X[:, 2]])),
    "holds 'EUR ": csv(FRAME.assign(mass=[f"EUR {x}" for x in X[:, 2]])),
    "holds 'unknown'": csv(FRAME.assign(mass=np.where(np.arange(300) % 3, "unknown", X[:, 2].astype(str)))),
    "by class and by column 'batch'": csv(FRAME.assign(batch=np.arange(300) // 4)),
    "by class and by column 'time'": csv(FRAME.assign(time=np.arange(300) * 0.1)),
    "holds 150 different texts": csv(FRAME.assign(town=[f"t{n % 150}" for n in range(300)])),
    "row 3, column 'v' is no list of 2": 'v,label\n"[1, 2]",x\n[3],y\n',
    "no column of features": "id,label\n1,x\n2,y\n",
    "has no rows": "a,label\n",
    "is empty, or": "",
    "not a text": b"\x1f\x8b\x08\x00" + RNG.bytes(500),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_table_names_the_cause(message):
    with pytest.raises(UserError, match=message):
        read(BAD[message])


COUNTS = pd.DataFrame({"class": ["cat", "dog", "zébu"], "T1": [3000, 0, 0], "T2": [5, 30, 0], "T3": [5, 5, 30]})
SAVED_COUNTS = {
    "clean": csv(COUNTS),
    "index": csv(COUNTS, index=True),
    "named_index": csv(COUNTS.set_axis([1, 2, 3]), index=True, index_label="Pos"),
    "total": csv(COUNTS.assign(Total=COUNTS.sum(axis=1, numeric_only=True))),
    "total_in_other_words": csv(COUNTS.assign(Yhteensä=COUNTS.sum(axis=1, numeric_only=True))),
    "remarks": csv(COUNTS.assign(remarks=["checked", "", ""])),
    "our_own": "Class,T1,T2,T3,Total\ncat,3000,5,5,3010\ndog,,30,5,35\nzébu,,,30,30\nTotal,3000,35,40,3075\n",
    "thousands_point": csv(COUNTS, sep=";").replace("3000", "3.000"),
    "thousands_comma": csv(COUNTS).replace("3000", '"3,000"'),
    "exponent": csv(COUNTS).replace("3000", "3.000e+03"),
    "three_decimals": csv(COUNTS.astype({"T2": float, "T3": float}), float_format="%.3f"),
    "title_and_case": ("Plan\n\n" + csv(COUNTS).replace("cat", " Cat")).encode("cp1252"),
}


def read_counts(content):
    Path("c.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return custom(classes=["cat", "dog", "zébu"], kept=np.ones(3), counts="c.csv").counts.tolist()


@pytest.mark.parametrize("name", SAVED_COUNTS)
def test_counts_as_people_save_them(name):
    assert read_counts(SAVED_COUNTS[name]) == [[3000, 0, 0], [5, 30, 0], [5, 5, 30]]


def test_a_last_phase_that_happens_to_be_the_sum_is_a_phase():
    assert read_counts("class,T1,T2,T3\ncat,1,1,2\ndog,2,2,4\nzébu,3,0,3\n") == [[1, 2, 3], [1, 2, 0], [2, 4, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv(COUNTS) + "cat ,1,5,5\n", "names the class 'cat' twice"),
        (csv(COUNTS).replace("3000", "2.5"), "row 2, column 'T1' holds '2.5'"),
        (csv(COUNTS).replace("dog", "dogs"), "Did you mean dog"),
        (csv(COUNTS).replace("class", "kind"), "needs a column 'class'"),
    ],
)
def test_bad_counts_name_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        read_counts(text)


def test_a_changed_file_misses_the_cache(features):
    Path("t.csv").write_text(CLEAN)
    assert features("dataset=table", "dataset.path=t.csv").x[0, 0] == 1.5
    before = Path("t.csv").stat()
    Path("t.csv").write_text(CLEAN.replace("1.5", "2.5"))
    os.utime("t.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert features("dataset=table", "dataset.path=t.csv").x[0, 0] == 2.5


def test_parquet_keeps_integer_labels_and_a_test_table_may_reorder_columns(features):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "label": pd.array([10, -5], "Int64")})
    frame.to_parquet("train.parquet")
    frame[["label", "b", "a"]].to_parquet("test.parquet")
    data = features("dataset=table", "dataset.path=train.parquet", "dataset.test_path=test.parquet")
    assert (data.classes, data.x.tolist(), list(data.is_test)) == ([-5, 10], [[1, 3], [2, 4]] * 2, [0, 0, 1, 1])
