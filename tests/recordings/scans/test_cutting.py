import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read, read_text

STEP, GAS = "heater_profile_step_index", "resistance_gassensor"


def scans_in(rows):
    starts = rows.groupby("sensor_index")[STEP].transform(lambda step: (step == 0).cumsum())
    return [scan[GAS].tolist() for _, scan in rows.groupby(["sensor_index", starts], sort=False)]


def values(recordings):
    return [x[0].tolist() for x in recordings.X]


def test_profiles_may_differ_in_length(board, tmp_path):
    recordings = read(board.write(tmp_path, rows := board.rows([1, 2])))
    assert values(recordings) == scans_in(rows)
    assert set(zip(recordings.profiles, map(len, values(recordings)), strict=True)) == {("long", 10), ("short", 6)}


@pytest.mark.parametrize(
    "names",
    [{}, {STEP: "Gas index", GAS: "Gas resistance(ohm)", "sensor_index": "sensor"}, {STEP: "heater step", GAS: "gas"}],
)
@pytest.mark.parametrize("first", [0, 1])
def test_a_table_with_a_heater_step_holds_the_same_scans_and_profiles(names, first, board):
    rows = board.rows([1, 2])
    recordings = read_text(rows.assign(**{STEP: rows[STEP] + first}).rename(columns=names).to_csv(index=False))
    assert values(recordings) == scans_in(rows)
    assert recordings.about.groupby("heater")["sensor"].agg(frozenset).sort_values(
        key=lambda s: s.map(min)
    ).tolist() == [
        {"0", "1"},
        {"2", "3"},
    ]


def test_profiles_of_one_length_are_told_apart_by_their_rhythm(board):
    rows = board.rows([1]).query(f"{STEP} < 6")
    assert len(set(read_text(rows.to_csv(index=False)).profiles)) == 2


@pytest.mark.parametrize("as_csv", [False, True])
def test_no_scan_is_spliced_from_two(as_csv, board, tmp_path):
    rows = board.rows([1], sensors=[0])
    cut = rows.drop(index=range(14, 24))
    recordings = read_text(cut.to_csv(index=False)) if as_csv else read(board.write(tmp_path, cut))
    assert values(recordings) == [scan for at, scan in enumerate(scans_in(rows)) if at not in (1, 2)]


def test_the_start_of_a_scan_is_no_shorter_scan(board, tmp_path, codes):
    rows = board.rows([1], sensors=[0])
    with pytest.raises(CirlError, match="no whole scan"):
        read(board.write(tmp_path, rows[:5]))
    board.write(tmp_path, rows, session="s2")
    recordings = read(tmp_path)
    assert (len(recordings), recordings.rows, "no-data" in codes(recordings)) == (6, 65, True)


def test_a_log_with_no_header(board):
    rows = board.rows([1], sensors=[0]).assign(pressure=100_300.5)
    text = rows[["timestamp_since_poweron", "temperature", "pressure", "relative_humidity", GAS, STEP]]
    banner = "=~=~=~= PuTTY log 2024.03.04 11:30:00 =~=~=~=\n"
    assert values(read_text(banner + text.to_csv(index=False, header=False, sep=" "))) == scans_in(rows)
    other = rows[[STEP, GAS]].to_csv(index=False, header=False)
    with pytest.raises(CirlError, match="column 1 counts up again and again"):
        read_text(other)
    recordings = read_text(other, columns="heater step,gas")
    assert values(recordings) == values(read_text(other, **recordings.reading, predicting=True)) == scans_in(rows)


@pytest.mark.parametrize("options", [{"ignore": STEP}, {"window": 60}, {"learned": {"header": [GAS]}}])
def test_options_and_earlier_models_keep_a_table_whole(options, board):
    recordings = read_text(board.rows([1], sensors=[0]).to_csv(index=False), **options, time="none")
    assert (recordings.X[0].shape, recordings.profiles) == ((1, 60), None)


def test_readings_that_the_sensor_calls_invalid_are_missing(codes):
    rows = [f"{n}000, 22.{n}, 99000.5, 41.{n}, {45000 + n * n}.5, {'80' if n > 21 else 'B0'}" for n in range(30)]
    header = "TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Status"
    recordings = read_text("\n".join([header, *rows, ""]))
    assert np.isnan(recordings.X[0][0]).tolist() == [False] * 22 + [True] * 8
    assert "sensor-fault" in codes(recordings)
