import numpy as np
import pytest

from cirl.recordings import read, read_text


@pytest.fixture
def folder(write, tmp_path, log):
    """Twenty recordings in five classes. `changes` maps a recording to the columns that it replaces."""

    def folder(changes, rows=80):
        for seed in range(20):
            write(f"{seed // 4}/{seed}.csv", log(rows, seed, **changes.get(seed, {})))
        return tmp_path

    return folder


def test_clean_files_have_no_problems(folder):
    assert read(folder({})).problems == ()


@pytest.mark.parametrize("cell", [-200, -999, 65535, 4294967295, "4.294967e+09", "inf", "", "NaN", "#N/A", "ERR", 9999])
def test_a_stand_in_for_a_missing_value_is_never_a_value(cell, log):
    values = [*range(300, 305), cell, *range(306, 312)]
    assert read_text(log(MQ2=values).to_csv(index=False), missing=9999).X[0][0].tolist() == list(range(300, 312))


def test_a_zeroed_signal_may_pass_through_a_stand_in(log):
    assert read_text(log(MQ2=np.arange(12) ** 2 * -2).to_csv()).X[0][0, 10] == -200


@pytest.mark.parametrize("seeds", [(0, 5, 10, 15), (0, 1, 2)])
def test_a_channel_that_is_often_missing_is_dropped(seeds, folder):
    files = folder({seed: {"MQ2": 4294967295} for seed in seeds})
    recordings = read(files)
    assert (recordings.channels, recordings.roles["MQ2"]) == (("MQ3",), "unused: often missing")
    assert read(files, channels="MQ2,MQ3").channels == ("MQ2", "MQ3")


def test_a_channel_missing_from_one_small_class_is_dropped(write, tmp_path, log):
    for seed in range(30):
        write(f"{seed // 2}/{seed}.csv", log(seed=seed).drop(columns=["MQ2"] * (seed < 2)))
    assert read(tmp_path).channels == ("MQ3",)


def test_a_channel_that_one_file_lacks_is_missing_there(folder):
    recordings = read(folder({7: {"MQ2": None}}))
    assert [np.isnan(x[0]).all() for x in recordings.X] == [seed == 7 for seed in range(20)]
    (problem,) = recordings.problems
    assert (problem.code, "'MQ2'" in problem.message) == ("missing-values", True)
    assert problem.where[0].endswith("7.csv")


def test_flat_railed_and_deaf_channels_are_reported_and_stay(folder, log, codes):
    noise = np.random.default_rng(0).normal(5, 1, (20, 80))
    changes = {seed: {"S1": 0, "S2": noise[seed]} for seed in range(20)}
    changes[1]["MQ2"], changes[2]["MQ3"] = 300, np.minimum(np.arange(80) * 100, 4095)
    recordings = read(folder(changes))
    assert codes(recordings) == {"dead-channel", "stuck-channel", "saturated-channel", "unresponsive-channel"}
    assert (recordings.X[1][0] == 300).all()
    assert recordings.X[2][1].max() == 4095


@pytest.mark.parametrize(
    ("humidity", "code", "valid"),
    [
        (100, "stuck-humidity", 0),
        (41.37, "stuck-humidity", 0),
        ("", "missing-confounder", 0),
        ([40, 41] * 20 + [100] * 40, "stuck-humidity", 40),
        ([40, 41] * 20 + [655.35] * 40, "impossible-humidity", 40),
    ],
)
def test_humidity_that_cannot_be_believed_is_missing(humidity, code, valid, folder, codes):
    recordings = read(folder({3: {"humidity": humidity}}))
    assert code in codes(recordings)
    assert [np.isfinite(trace).sum() for trace in recordings.confounders["humidity"]] == [80] * 3 + [valid] + [80] * 16


@pytest.mark.parametrize(
    "humidity",
    [lambda seed: 40.5 + seed, lambda seed: 600 + np.arange(80), lambda seed: np.arange(60, 140).clip(max=100)],
)
def test_humidity_measured_once_or_in_counts_or_in_a_breath_is_believed(humidity, folder):
    assert read(folder({seed: {"humidity": humidity(seed)} for seed in range(20)})).problems == ()


def test_a_blank_cell_is_filled_and_reported(log):
    recordings = read_text(log(MQ2=[*range(5), np.nan, *range(6, 12)]).to_csv(index=False), "a.csv")
    np.testing.assert_allclose(recordings.X[0][0], range(12))
    assert [(problem.code, problem.where) for problem in recordings.problems] == [("blank-cells", ("a.csv line 7",))]
