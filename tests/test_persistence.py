"""save and load."""

import json
import os
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import bregman
from bregman import load, save
from zoo import BATCHABLE, CASES, CURVES, SKEWED, fitted, inputs_for, numbers, output, sign, table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    save(model, path)
    return load(path)


def public_state(model):
    state = {name: value for name, value in vars(model).items() if name.endswith("_")}
    if "subsets_" in state:
        state["subsets_"] = list(map(vars, model.subsets_))
    if "calibrators_" in state:
        state["estimator_"] = public_state(model.estimator_)
        state["calibrators_"] = list(map(public_state, model.calibrators_))
    return state


@pytest.mark.parametrize("case", CASES)
def test_a_model_comes_back_identical(case, path):
    model, X = fitted(case)
    copy, first = reloaded(model, path), path.read_bytes()
    assert type(copy) is type(model)
    assert repr(copy) == repr(model)
    assert_equal(public_state(copy), public_state(model))
    assert_array_equal(output(copy, X), output(model, X), strict=True)
    assert_array_equal(make_pipeline(copy).predict(X), model.predict(X), strict=True)
    assert copy.summary() == model.summary()
    json.loads(first, parse_constant=pytest.fail)
    save(pickle.loads(pickle.dumps(copy)), path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "model",
    [
        bregman.SLIsotronRegressor(max_slope=np.inf, max_iter=5),
        bregman.BregmanTronClassifier(target="previous", stability=(0.1, 0.1), max_iter=5),
        bregman.BregmanTronClassifier(max_slope=np.array([1.0, 2.0]), max_iter=5),
        bregman.BestSubsetClassifier(0),
        bregman.BestSubsetClassifier(9, n_best=3),
        bregman.BestSubsetClassifier(np.int64(2), time_limit=0, exclude=range(1)),
        bregman.BestSubsetClassifier(2, groups={"g": {0, 3}}, include=pd.Index(["g"])),
        bregman.LinearClassifier(C=np.float32(0.5), class_weight={0: 1, np.int64(1): 2.5}),
        bregman.IsotonicRegression(increasing=False, y_min=0.5, y_max=0.5),
        bregman.Calibrator(band=1),
    ],
    ids=repr,
)
@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_unusual_fits_come_back_and_can_be_refitted(model, constant, path):
    X, y = numbers()
    X = inputs_for(model, 0 * X if constant else X).astype(np.float32)
    expected = output(clone(model).fit(X, y), X)
    copy = reloaded(clone(model).fit(X, y), path)
    assert_array_equal(output(copy, X), expected, strict=True)
    assert_array_equal(output(copy.fit(X, y), X), expected)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1.0, 1.0], dtype=np.float32),
        np.array([1, 2**63 + 1], dtype=np.uint64),
        np.array(["'", 'ü"\n']),
        np.array(["no", "yes"], dtype=object),
        np.array(["no", "yes"], dtype=np.dtypes.StringDType()),
        np.array([b"no", b"yes"]),
        np.array(["2024-01-01", "2024-01-02"], dtype="datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_come_back(classes, path):
    X, y = numbers()
    model = bregman.LinearClassifier().fit(X, classes[y])
    assert reloaded(model, path).predict(X).tolist() == model.predict(X).tolist()
    calibrator = bregman.Calibrator().fit(X[:, 0], classes[y])
    assert reloaded(calibrator, path).pos_label_ == classes[1]


def test_names_and_categories_stay_text(path):
    cells = ['"; --', "東京", "a\\b\n", "1", "true", "NaN"] * 5
    X = pd.DataFrame({'{"type": "float"}': cells, "größe ": pd.cut(np.arange(30), 3)})
    model = bregman.LinearClassifier().fit(X, np.arange(30) % 4)
    copy = reloaded(model, path)
    assert_array_equal(copy.coef_names_, model.coef_names_)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_a_calibrator_keeps_its_segments(path):
    X, y = numbers(900)
    keys = [np.where(X[:, 2] > 0, "a", None), X[:, 3] > 0]
    model = bregman.Calibrator().fit(X[:, 0], y, segments=keys)
    assert_array_equal(reloaded(model, path).predict(X[:, 0], keys), model.predict(X[:, 0], keys))


@pytest.mark.parametrize(
    "link", [SKEWED, bregman.Link.sigmoid(), bregman.Link([0.1, 1 / 3], [0, 1])]
)
def test_a_link_comes_back(link, path):
    assert reloaded(link, path) == link


@pytest.mark.parametrize("name", BATCHABLE)
def test_a_batch_comes_back_identical(name, path):
    model, by = BATCHABLE[name], np.arange(300) % 4
    X, y = numbers() if name in CURVES else table(classes=3)
    X, weights = inputs_for(model, X), np.where(by == 1, np.nan, 1)
    with pytest.warns(FitFailedWarning):
        parts = [
            bregman.fit_batch(model, X[r], y[r].clip(0, top), by=by[r], sample_weight=weights[r])
            for r, top in [(by == 0, 1), (by == 1, 2), (by > 1, 2)]
        ]
    batch = bregman.join_batches(parts, fallback=clone(model).fit(X, y))
    copy = reloaded(batch, path)
    assert_array_equal(output(copy, X, by=by), output(batch, X, by=by), strict=True)
    assert_equal(copy.report, batch.report)
    assert_equal(public_state(copy[2]), public_state(batch[2]))


def test_a_parameter_that_is_code_is_saved_as_its_description(path):
    X, y = numbers()
    model = bregman.BestSubsetClassifierCV(2, cv=KFold(2), scoring=lambda m, X, y: m.score(X, y))
    copy = reloaded(model.fit(X, y), path)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="KFold"):
        copy.fit(X, y)


def test_what_cannot_be_saved_is_refused_and_leaves_the_old_file(path):
    X, y = numbers()
    save(SKEWED, path)
    changed = bregman.LinearClassifier().fit(X, y)
    changed.coef_ = 2 * changed.coef_
    months = pd.period_range("2024-01", periods=2, freq="M")[np.arange(300) % 2]
    for model, error, message in [
        (bregman.LinearClassifier(), NotFittedError, "not fitted"),
        (LogisticRegression().fit(X, y), ValueError, "LogisticRegression cannot be saved"),
        (bregman.CalibratedClassifier(LogisticRegression()).fit(X, y), ValueError, "calibrators_"),
        (changed, ValueError, "coef_ was replaced"),
        (bregman.fit_batch(changed, X, y, by=months), ValueError, "Period cannot be saved"),
        (str(path), ValueError, "str cannot be saved"),
    ]:
        with pytest.raises(error, match=message):
            save(model, path)
    with pytest.raises(ValueError, match="not a regular file"):
        save(SKEWED, path.parent)
    assert load(path) == SKEWED


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_no_other(error, path, monkeypatch):
    def fail(descriptor):
        assert load(path) == SKEWED
        raise error

    save(SKEWED, path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        save(bregman.Link.sigmoid(), path)
    assert list(path.parent.iterdir()) == [path]
    assert load(path) == SKEWED


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_again_keeps_permissions_and_symbolic_links(path):
    save(SKEWED, path)
    path.chmod(0o600)
    alias = path.with_name("current.json")
    alias.symlink_to(path)
    save(bregman.Link.sigmoid(), str(alias))
    assert alias.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).is_sigmoid


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_may_be_laid_out_again(encoding, path):
    model, X = fitted("subset-table-2")
    save(model, path)
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


def test_a_truncated_file_is_refused(path):
    save(fitted("linear-array-2")[0], path)
    whole = path.read_bytes().rstrip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.json is truncated"):
            load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":2', '"version":3', "version 3.*newer release"),
        ('"version":2', '"version":"2"', "not a format version"),
        ('"format":"bregman"', '"format":"other"', "not a model saved by bregman"),
        ('"coef":[', '"coef":[1.0,', "edited"),
        ('"rent"', '"lease"', "edited"),
        ('"standardize":true', '"standardize":NaN', "damaged"),
        ('"sha256"', '"sha"', "damaged"),
    ],
)
def test_an_edited_or_newer_file_is_refused(old, new, message, path):
    save(fitted("linear-table-2")[0], path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(path)


@pytest.mark.parametrize(
    "content", [pickle.dumps(SKEWED), b"[1]", b"[" * 100_000, b"a,b\n1,2\n"], ids=len
)
def test_another_kind_of_file_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"not a (saved )?model"):
        load(path)


@pytest.mark.parametrize(
    ("case", "place", "change", "message"),
    [
        ("linear-table-2", "record.coef", lambda v: v[1:], "'coef' has the wrong length"),
        ("linear-table-2", "record.intercept", lambda v: [None], "not finite"),
        ("linear-table-2", "record.classes", lambda v: [0, 2], "out of range"),
        ("linear-table-2", "context.classes.items", lambda v: v[::-1], "not sorted"),
        ("linear-table-2", "context.classes.dtype", lambda v: "<U999999999", "dtype"),
        ("linear-table-2", "context.schema.variables.items", lambda v: v[1:], "count"),
        ("linear-array-2", "context.schema.count", lambda v: 10**15, "wrong length"),
        ("linear-array-2", "type", lambda v: "os.system", "os.system"),
        ("bregmantron-table-2", "record.knots", lambda v: v[::-1], "do not rise"),
        ("bregmantron-table-2", "record.values", lambda v: [2 * p for p in v], "0 to 1"),
        ("learned_link-table-2", "record.values", lambda v: v[::-1], "falls"),
        ("isotonic", "record.knot_counts", lambda v: [v[0] - 1], "knots are missing"),
        ("isotonic", "record.increasing", lambda v: [0], "not monotone"),
        ("calibrator", "record.scale", lambda v: [0, 0, 0], "scale"),
        ("subset-table-2", "record.chosen", lambda v: [0, 99], "out of range"),
        ("subset-table-2", "record.lower_bound", lambda v: [1e9], "bound"),
        ("calibrated-array-3", "context.calibrators", lambda v: v[1:], "calibrators"),
    ],
)
def test_an_inconsistent_file_is_refused_whatever_its_checksum(case, place, change, message, path):
    save(fitted(case)[0], path)
    content = holder = json.loads(path.read_text())["content"]
    *steps, last = place.split(".")
    for step in steps:
        holder = holder[step]
    holder[last] = change(holder[last])
    path.write_text(sign(content))
    with pytest.raises(ValueError, match=f"inconsistent: .*{message}"):
        load(path)


def _as_javascript(text):
    """Every number is a double, and is written in its shortest digits."""
    number = float(text)
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number


@pytest.mark.parametrize("parse", [_as_javascript, float], ids=["javascript", "all_floats"])
def test_a_file_that_a_json_store_rewrote_loads_the_same(parse, path):
    X, y = table()
    X = X.assign(code=pd.Categorical(np.array([1.0, 2.5, 2.0**60])[np.arange(len(y)) % 3]))
    keys = 2**60 + np.arange(len(y)) % 2
    curve = bregman.IsotonicRegression().fit([-0.0, 1, 2.0**60, 1e22], [0, 1, 1.5, 2])
    subsets = bregman.fit_batch(bregman.BestSubsetClassifier(2, C=1.0), X, y + 2**60, by=keys)
    for model in (curve, subsets, subsets[2**60]):
        save(model, path)
        written = path.read_text()
        stored = json.loads(
            written,
            parse_int=parse,
            parse_float=parse,
            object_pairs_hook=lambda pairs: dict(pairs[::-1]),
        )
        path.write_text(json.dumps(stored, indent=2, ensure_ascii=False), encoding="utf-8")
        save(load(path), path)
        assert path.read_text() == written


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give files away")
def test_saving_keeps_the_owner(path):
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    save(SKEWED, path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give files away")
def test_saving_does_not_lock_the_owner_out(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path.write_text("old")
    path.chmod(0o600)
    os.chown(path, 1234, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    with pytest.raises(PermissionError, match="another user"):
        save(SKEWED, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot sync a folder")
def test_saving_syncs_the_file_and_then_its_folder(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    save(SKEWED, path)
    assert synced == [path.stat().st_ino, path.parent.stat().st_ino]


def test_slips_in_the_arguments_of_save_are_named(tmp_path):
    with pytest.raises(ValueError, match="the model first"):
        bregman.save(tmp_path / "link.json", bregman.Link.sigmoid())
    with pytest.raises(FileNotFoundError, match=r"link\.json cannot be written"):
        bregman.save(bregman.Link.sigmoid(), tmp_path / "absent" / "link.json")
