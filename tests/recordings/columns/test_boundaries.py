import numpy as np
import pandas as pd
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text


def samples(labels, **columns):
    values = np.random.default_rng(0).uniform(10, 30, (2, len(labels)))
    return pd.DataFrame({"TGS2600": values[0], "TGS826": values[1], "result": labels} | columns).to_csv(index=False)


def test_rows_whose_label_keeps_changing_are_recordings():
    labels = np.random.default_rng(1).choice(["ill", "well"], 40)
    recordings = read_text(samples(labels))
    assert (list(recordings.y), recordings.about["source"].nunique(), recordings.groups) == (list(labels), 40, None)
    assert len(read_text("1,2\n3,4\n5,6\n", **recordings.reading, predicting=True)) == 3


def test_sorted_rows_that_scatter_are_a_doubt_unless_they_name_people():
    labels = np.repeat(["ill", "well"], 20)
    with pytest.raises(CirlError, match="--rows-each 1"):
        read_text(samples(labels))
    assert [len(read_text(samples(labels), rows_each=rows)) for rows in (1, 0, 10)] == [40, 2, 4]
    assert len(set(read_text(samples(labels, patient=np.arange(40) // 2)).groups)) == 20


@pytest.mark.parametrize("name", ["ID", "Sample"])
def test_sorted_samples_with_numbers_of_their_own_are_a_doubt_however_little_they_scatter(name, log):
    labels, values = np.repeat(["ill", "well"], 20), np.random.default_rng(0).normal(100, 1, (2, 40))
    with pytest.raises(CirlError, match="--rows-each 1"):
        read_text(samples(labels, TGS2600=values[0], TGS826=values[1], **{name: range(40)}))
    assert len(read_text(log(40, time=None, label=labels, **{name: range(40)}).to_csv(index=False))) == 2


def test_a_log_with_no_clock_is_still_a_log(log):
    assert len(read_text(log(60, time=None, label=np.repeat(list("abab"), 15)).to_csv(index=False))) == 4


@pytest.mark.parametrize(("apart", "count"), [(430.5, 4), (600, 4), (60, 1), (1, 1)])
def test_one_timestamp_for_each_recording_is_not_a_coarse_clock(apart, count, log):
    text = log(48, time=1709546400 + apart * (np.arange(48) // 12)).to_csv(index=False)
    recordings = read_text(text)
    assert len(recordings) == len(read_text(text, **recordings.reading, predicting=True)) == count


@pytest.mark.parametrize(
    "name", ["{sensor}_take{n}", "rep{n}_{sensor}", "{sensor}_P010{n}", "{sensor}", "{sensor} {n}"]
)
def test_recordings_side_by_side(name, log, holds):
    logs = [log(12 - n, n, humidity=None).set_index("time") for n in range(3)]
    blocks = [table.set_axis([name.format(sensor=s, n=n) for s in table], axis=1) for n, table in enumerate(logs)]
    text, certain = pd.concat(blocks, axis=1).to_csv(), len(name) > 12
    if not certain:
        with pytest.raises(CirlError, match="--side-by-side"):
            read_text(text)
        assert len(read_text(text, side_by_side=False).channels) == 6
    recordings = read_text(text, side_by_side=None if certain else True)
    holds(recordings, *logs)
    holds(read_text(logs[0].to_csv(), **recordings.reading, predicting=True), logs[0])


@pytest.mark.parametrize("tags", [("min", "max", "avg"), ("raw", "V", "ppm"), ("1", "2")])
def test_features_and_pairs_of_sensors_are_channels(tags, log):
    table = pd.DataFrame(
        {f"{name}_{tag}": log(seed=at)[name] for at, tag in enumerate(tags) for name in ("MQ2", "MQ3")}
    )
    assert len(read_text(table.to_csv(index=False)).channels) == 2 * len(tags)


def test_two_blocks_with_names_are_a_doubt_unless_they_are_labelled_or_in_every_file(log, write, tmp_path):
    def blocks(*tags, joint="_"):
        columns = {name + joint + tag: log(seed=at)[name] for at, tag in enumerate(tags) for name in ("MQ2", "MQ3")}
        return pd.DataFrame(columns)

    for table in (blocks("tea", "cola"), blocks("clean air", "smoky air (wood)", joint=" ")):
        with pytest.raises(CirlError, match="--side-by-side"):
            read(write("one.csv", table))
    cells = write("cells.csv", blocks("working", "aux").assign(CO_ref=log()["MQ2"]))
    assert len(read(cells, regression=True, window=3).channels) == 4
    for name in "ab":
        write(f"twins/{name}.csv", blocks("left", "right").assign(MQ2_left=log(seed=ord(name))["MQ2"]))
    assert len(read(tmp_path / "twins").channels) == 4


def test_a_block_that_lacks_a_sensor_is_still_a_recording(log):
    table = pd.DataFrame({f"S{s}_take{n}": log(seed=3 * n + s)["MQ2"] for n in range(12) for s in range(3)})
    recordings = read_text(table.iloc[:, :-1].to_csv(index=False))
    assert (len(recordings), recordings.channels) == (12, ("S0", "S1", "S2"))
