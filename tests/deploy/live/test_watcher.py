"""A stream gets the answers that its file gets, however it is cut into batches and whatever junk is in it."""

import io
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl import CIRLClassifier, CirlError, read
from cirl.deploy.live import Watcher, lines_from
from cirl.deploy.live.lines import LONGEST_LINE
from cirl.recordings import read_text
from cirl.workflow import answer, train

CHANNELS = ["MQ2", "MQ3", "MQ7", "MQ135"]
JUNK = [
    "",
    "ets Jun  8 2016 00:22:57",
    "rst:0x1 (POWERON_RESET),boot:0x13",
    "\ufffd\x00\x1b[0m",
    "12,3",
    "{",
    "# 1,2,3",
]
JUNK += ["a,b,c,d,e,f", "Heater: 5, Fan: 1", '{"event": "boot"}', "9" * (LONGEST_LINE + 1), '"', "1,2,3,4,5,6,7,8,9,10"]


def log(values, jitter=0.0, **more):
    """A header and rows, for (channels, steps) values."""
    steps = values.shape[1]
    time = np.arange(steps) + np.random.default_rng(0).uniform(-jitter, jitter, steps)
    columns = {"time_s": time.round(3), "humidity": (50 + np.sin(np.arange(steps) / 7)).round(2)}
    return pd.DataFrame(columns | dict(zip(CHANNELS, values, strict=True)) | more).to_csv(index=False).splitlines()


def watched(model, lines, batch=1000, **given):
    watcher, answers = Watcher(model, tell=lambda message: None, **given), []
    for start in range(0, len(lines), batch):
        answers += watcher.feed(lines[start : start + batch])
    return pd.DataFrame(answers + watcher.end())


def predicted(model, *files):
    tables = [answer(model, read_text("\n".join(lines) + "\n", predicting=True, **model.reading_)) for lines in files]
    return pd.concat(tables, ignore_index=True)


def assert_same(found, expected):
    assert len(found) == len(expected)
    assert found["status"].tolist() == expected["status"].tolist()
    assert found["prediction"].tolist() == expected["prediction"].tolist()
    np.testing.assert_allclose(found.filter(like="p_"), expected.filter(like="p_"), atol=1e-5)


def trained(lines, **given):
    return train(read_text("\n".join(lines) + "\n", **given))


@pytest.fixture(scope="module")
def by_file(exposures, tmp_path_factory):
    """A model trained on a file a recording, with an ambient phase."""
    folder, (X, y, _) = tmp_path_factory.mktemp("files"), exposures(60)
    for number, (values, label) in enumerate(zip(X, y, strict=True)):
        (folder / f"odour{label}").mkdir(exist_ok=True)
        (folder / f"odour{label}" / f"{number}.csv").write_text("\n".join(log(values)) + "\n")
    return train(read(folder, baseline=10))


@pytest.fixture(scope="module")
def steady(exposures):
    """Steady levels that change every 25 steps, and their labels."""

    def make(count, seed):
        X, y, _ = exposures(count, steps=25, baseline=0, seed=seed)
        return np.hstack(X), np.repeat([f"odour{label}" for label in y], 25)

    return make


@pytest.fixture(scope="module")
def windowed(steady):
    values, labels = steady(30, 0)
    return trained(log(values, label=labels), window=8)


@pytest.fixture(scope="module")
def cycles(exposures):
    """A log of exposures, each after an ambient phase of its own length."""

    def make(count, seed, column="phase", longest=30):
        (X, y, _), rng = exposures(count, seed=seed), np.random.default_rng(seed)
        waits = rng.integers(0, longest, count)
        quiet = [x[:, :10].mean(axis=1)[:, None] * rng.normal(1, 0.002, (4, n)) for x, n in zip(X, waits, strict=True)]
        values = np.hstack([part for both in zip(quiet, X, strict=True) for part in both]).round(2)
        phases = np.concatenate([["ambient"] * (wait + 10) + ["sample"] * 30 for wait in waits])
        labels = np.repeat([f"odour{label}" for label in y], waits + 40)
        return log(values, **{"phase": phases, "label": labels} if column else {}), X

    return make


@pytest.fixture(scope="module")
def phased(cycles):
    return trained(cycles(45, 0)[0], baseline=10)


@pytest.mark.parametrize("steps", [7, 33, 40, 55])
def test_one_recording(by_file, exposures, steps):
    X = exposures(2, seed=1)[0]
    lines = log(np.hstack([X[0], X[0, :, ::-1]])[:, :steps])
    assert_same(watched(by_file, lines, 9), predicted(by_file, lines))


def test_the_answer_comes_with_the_last_row(by_file, exposures):
    lines, watcher = log(exposures(1, seed=1)[0][0]), Watcher(by_file)
    assert not watcher.feed(lines[:-1])
    assert watcher.state == "Step 39 of 40"
    assert [each["line"] for each in watcher.feed(lines[-1:])] == [41]


def test_clean_air_and_a_dead_sensor_get_the_statuses_of_predict(by_file, exposures):
    X = exposures(2, seed=1)[0]
    X[0], X[1, 2] = np.tile(X[0, :, :10], 4), 1023
    found = watched(by_file, log(X[0]) + log(X[1]))
    assert_same(found, predicted(by_file, log(X[0]), log(X[1])))
    assert found["prediction"].tolist() == ["unknown"] * 2
    assert found["faulty_channels"][1] == "MQ7"


@pytest.mark.parametrize("joint", ["header and clock", "clock", "header", "nothing"])
def test_recordings_one_after_another(by_file, exposures, joint):
    X = exposures(6, seed=2)[0]
    files, running = [log(values) for values in X], log(np.hstack(X))
    lines = {
        "header and clock": [line for file in files for line in file],
        "clock": [line for file in files for line in file[1:]],
        "header": [line for at in range(6) for line in [running[0], *running[1 + 40 * at :][:40]]],
        "nothing": running,
    }[joint]
    assert_same(watched(by_file, lines, 37), predicted(by_file, *files))


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("batch", [7, 1000])
def test_a_windowed_log_with_a_jittery_clock_and_lost_rows(windowed, steady, labelled, batch):
    values, labels = steady(6, 1)
    lines = log(values, 0.3, **{"label": labels} if labelled else {})
    del lines[100:109], lines[61], lines[30:32]
    assert_same(watched(windowed, lines, batch), predicted(windowed, lines))


def test_a_faster_sensor_is_brought_to_the_models_rate(windowed, steady):
    table = pd.read_csv(io.StringIO("\n".join(log(steady(8, 1)[0]))))
    lines = table.assign(time_s=table["time_s"] * 0.37).to_csv(index=False).splitlines()
    assert_same(watched(windowed, lines, 11), predicted(windowed, lines))


@pytest.mark.parametrize("batch", [13, 1000])
def test_a_log_with_phases(phased, cycles, batch):
    lines = cycles(5, 1, longest=150)[0]
    del lines[-4:]
    assert_same(watched(phased, lines, batch), predicted(phased, lines))


def test_a_long_gap_at_the_last_step_stays_a_gap(by_file, exposures):
    X = exposures(1, seed=1)[0]
    lines = log(np.hstack([X[0], X[0, :, ::-1]])[:, :60])
    del lines[38:50]
    assert_same(watched(by_file, lines, 3), predicted(by_file, lines))


def test_a_long_file_with_no_exposure_is_answered_from_its_start(by_file, exposures):
    lines = log(np.tile(exposures(1, seed=1)[0][0, :, :10], 30))
    assert_same(watched(by_file, lines, 50), predicted(by_file, lines))


@pytest.mark.parametrize("batch", [4, 1000])
def test_a_model_trained_with_recoveries_gets_them_from_a_log(exposures, batch):
    cycle, (X, y, _) = ["ambient"] * 10 + ["sample"] * 15 + ["ambient"] * 15, exposures(30)
    model = trained(log(np.hstack(X), phase=cycle * 30, trial=np.arange(1200) // 40, label=np.repeat(y, 40)))
    X = exposures(3, seed=1)[0]
    lines, expected = log(np.hstack(X), phase=cycle * 3), model.assess(X)
    assert_same(predicted(model, lines), expected)
    assert_same(watched(model, lines, batch), expected)


def test_rows_behind_a_tag(by_file, exposures):
    lines = log(exposures(1, seed=1)[0][0])
    assert_same(watched(by_file, [f"Data: {line}" for line in lines[1:]]), predicted(by_file, lines))


@pytest.mark.parametrize("way", ["marker", "recording", "label"])
def test_a_log_that_says_where_its_recordings_start(exposures, way):
    def made(count, seed):
        X, y, _ = exposures(count, seed=seed)
        more = {"label": np.repeat([f"odour{label}" for label in y], 40)}
        lines = log(np.hstack(X), **more | ({"trial": np.repeat(range(count), 40)} if way == "recording" else {}))
        for at in reversed(range(count) if way == "marker" else ()):
            lines.insert(1 + 40 * at, "--- NEW SAMPLE ---")
        return lines

    options = {"marker": {"marker": "new sample"}, "recording": {"recording": "trial"}, "label": {}}[way]
    model, lines = trained(made(30, 0), baseline=10, **options), made(4, 1)
    del lines[-20:], lines[65:80]
    assert_same(watched(model, lines, 17), predicted(model, lines))


@pytest.mark.parametrize("batch", [19, 5000])
def test_exposures_are_found_in_the_signal_and_recoveries_are_not(by_file, exposures, batch):
    X, rng, parts, ends = exposures(6, seed=3)[0], np.random.default_rng(0), [], []
    for values, wait, plateau in zip(X, [18, *rng.integers(60, 300, 5)], [0, 40] * 3, strict=True):
        ambient, peak = values[:, :10].mean(axis=1)[:, None], values[:, -3:].mean(axis=1)[:, None]
        after = ambient + (peak - ambient) * np.exp(-np.arange(-plateau, 60).clip(0) / 8)
        parts += [ambient * rng.normal(1, 0.002, (4, wait)), values]
        ends.append(1 + sum(part.shape[1] for part in parts))
        parts.append(after * rng.normal(1, 0.002, after.shape))
    found = watched(by_file, log(np.hstack(parts).round(2)), batch)
    assert found["prediction"].tolist() == by_file.assess(X)["prediction"].tolist()
    assert np.abs(found["line"] - ends).max() <= 1


@settings(max_examples=12)
@given(
    junk=st.lists(
        st.tuples(st.integers(0, 50), st.sampled_from(JUNK) | st.text(st.characters(exclude_categories=["Nd", "Cs"]))),
        max_size=30,
    ),
    headed=st.booleans(),
    batch=st.sampled_from([5, 23, 1000]),
)
def test_junk_changes_no_answer(windowed, steady, junk, headed, batch):
    values, labels = steady(2, 1)
    clean = log(values, label=labels)
    lines = [*clean[not headed : 20], clean[0], *clean[20:]]
    for place, line in junk:
        lines.insert(place, line.replace("\n", "").replace("\r", ""))
    assert_same(watched(windowed, lines, batch), predicted(windowed, clean))


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("time", ["1", "99999"])
def test_one_garbled_time_is_no_reset(windowed, steady, time, batch):
    clean = log(steady(1, 1)[0])
    lines = [*clean[:13], time + clean[13][4:], *clean[14:]]
    assert_same(watched(windowed, lines, batch), predicted(windowed, clean))


@pytest.mark.parametrize("form", ["semicolons", "spaces", "reordered", "json", "pairs", "columns"])
def test_other_forms_of_row(windowed, steady, form):
    clean = log(steady(1, 1)[0])
    names, *rows = (line.split(",") for line in clean)
    lines = {
        "semicolons": [line.replace(",", ";").replace(".", ",") for line in clean],
        "spaces": [line.replace(",", "  ").lower() for line in clean],
        "reordered": [",".join(row[::-1]) for row in [names, *rows]],
        "json": [json.dumps({"data": dict(zip(names, map(float, row), strict=True))}) for row in rows],
        "pairs": [", ".join(f"{name}: {cell}" for name, cell in zip(names, row, strict=True)) for row in rows],
        "columns": [",".join(row[2:]) for row in rows],
    }[form]
    found = watched(windowed, ["Booting, please wait", *lines], 6, **{"columns": CHANNELS} if form == "columns" else {})
    assert_same(found, predicted(windowed, clean))


def test_another_instruments_header_is_an_error_and_not_matched_by_position(windowed, steady):
    values, labels = steady(1, 1)
    lines = log(values, label=labels)
    with pytest.raises(CirlError, match="lacks the channel 'MQ7'"):
        watched(windowed, [lines[0].replace("MQ7", "MQ9"), "", *lines[1:]])


def test_stale_rows_before_another_header_get_no_answer(by_file, exposures):
    lines = log(exposures(1, seed=1)[0][0])
    reordered = [",".join(line.split(",")[::-1]) for line in lines]
    assert_same(watched(by_file, [*lines[-3:], *reordered]), predicted(by_file, lines))


def test_a_model_of_bare_arrays(exposures):
    X, y, _ = exposures(33, steps=12, baseline=0)
    model = CIRLClassifier(random_state=0).fit(X[3:], y[3:])
    rows = [",".join(map(str, row)) for row in np.hstack(X[:3]).T]
    for lines in (rows, ["a,b,c,d", *rows]):
        assert_same(watched(model, lines, 5), model.assess(X[:3]))


def test_a_model_of_bare_arrays_takes_every_column_or_names_the_mismatch(exposures):
    X, y, _ = exposures(31)
    X[:, 0] = np.where(np.arange(40) < 20, 500, 900)
    model = CIRLClassifier(baseline=10, random_state=0).fit(X[1:], y[1:])
    rows = [",".join(map(str, row)) for row in X[0].T]
    assert_same(watched(model, rows), model.assess(X[:1]))
    with pytest.raises(CirlError, match="Choose them with --channels"):
        watched(model, [f"{row},{row}" for row in rows])


def test_a_pulled_plug_joins_no_two_halves(by_file, exposures):
    X, said = exposures(2, seed=1)[0], []
    watcher = Watcher(by_file, tell=said.append)
    assert not watcher.feed(log(X[0])[:36]) + watcher.end(broken=True)
    assert "35 of 40 steps" in said[0]
    assert_same(pd.DataFrame(watcher.feed(log(X[1])[1:])), predicted(by_file, log(X[1])))


@pytest.mark.parametrize("kind", ["by_file", "windowed", "phased"])
def test_an_endless_stream_takes_no_more_memory(kind, request, exposures):
    watcher, sizes = Watcher(request.getfixturevalue(kind), tell=str), []
    values = np.tile(exposures(1)[0][0, :, :10], 300)
    header, *rows = log(values, **{"phase": "ambient"} if kind == "phased" else {})
    watcher.feed([header])
    for start in range(0, 3000, 500):
        watcher.feed([*rows[start : start + 500], *["a,b,c,4,5,6"] * 50])
        sizes.append(len(pickle.dumps(watcher)))
    assert watcher.rows == 3000
    assert sizes[-1] < sizes[1] + 2000


def test_an_endless_line_is_not_held(tmp_path):
    (tmp_path / "stream").write_bytes(b"1,2\r\n" + b"7" * 20_000_000 + b"\r3,\xff4")
    tracemalloc.start()
    lines = [line for batch in lines_from(str(tmp_path / "stream")) for line in batch]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [lines[0], len(lines[1]) > LONGEST_LINE, *lines[2:]] == ["1,2", True, "3,\ufffd4"]
    assert peak < 4_000_000


def test_a_banner_with_a_number_is_no_row_of_one_sensor(exposures):
    X, y, _ = exposures(30)
    lines = ["gas,label,recording", *(f"{value},odour{y[at]},{at}" for at in range(30) for value in X[at, 0])]
    model, rows = trained(lines, label="label", recording="recording"), [f"{value},,0" for value in X[0, 0]]
    assert_same(watched(model, ["Nose build 2024", *rows]), watched(model, [lines[0], *rows]))
