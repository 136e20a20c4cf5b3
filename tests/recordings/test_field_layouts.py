"""Look-alikes of layouts from public projects. Each is read right, or stops with an option that does settle it."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cirl.errors import CirlError
from cirl.recordings import read, read_text
from cirl.recordings.notes import Ambiguity
from cirl.recordings.summary import as_json, describe


def samples(rows=60, **columns):
    values = np.random.default_rng(0).integers(80, 400, (3, rows))
    return pd.DataFrame(dict(zip(["mq135", "mq4", "mq3"], values, strict=True)) | columns)


def test_a_second_column_of_classes_is_never_passed_over(write):
    file = write("a.csv", samples(status=["fresh", "spoiled", "medium"] * 20, fruit=["fig", "plum"] * 30))
    with pytest.raises(Ambiguity, match="--label 'fruit', or --label 'status'"):
        read(file)
    assert set(read(file, label="status").y) == {"fresh", "spoiled", "medium"}


@pytest.mark.parametrize("name", ["Fire Alarm", "糖尿病"])
def test_a_last_column_of_codes_is_offered_as_the_label(write, log, name):
    file = write("a.csv", log(60, **{name: np.repeat([0, 1, 2], 20)}))
    with pytest.raises(Ambiguity, match=f"--label '{name}'"):
        read(file)
    assert list(read(file, label=name).y) == ["0", "1", "2"]
    assert read(file, label="folder").channels == ("MQ2", "MQ3")


def test_codes_among_named_sensors_are_no_sensor(write):
    file = write("a.csv", samples(umur_simpan=[0, 3, 7] * 20, label=["spoiled", "medium", "fresh"] * 20))
    assert read(file).channels == ("mq135", "mq4", "mq3")


@pytest.mark.parametrize("name", ["r_umidity", "wet_bulb_in", "humidex"])
def test_other_names_for_water_are_no_sensor(write, log, name):
    recordings = read(write("a.csv", log(**{name: log(seed=1)["humidity"]})))
    assert (recordings.channels, recordings.confounders.columns[0]) == (("MQ2", "MQ3"), "humidity")


def test_a_protocol_column_is_not_taken_for_the_label_in_silence(write, log, tmp_path):
    for seed, name in enumerate(["water", "wine", "broth"]):
        steps = np.repeat(["warm", "base", "measure"], 20)
        write(f"known/{name}.csv", log(60, seed, estado=steps))
        write(f"unknown/{name}.csv", log(60, seed, vaihe=steps))
    known = read(tmp_path / "known")
    assert (sorted(known.y), known.baseline) == (["broth", "water", "wine"], 20)
    with pytest.raises(Ambiguity, match=r"--label 'vaihe', or --path '\{label\}'"):
        read(tmp_path / "unknown")
    assert sorted(read(tmp_path / "unknown", path="{label}").y) == ["broth", "water", "wine"]


def test_names_that_extend_one_another_may_be_one_class(write, log, tmp_path):
    for seed, name in enumerate(["Fig", "Fig T", "Plum", "Plum T"]):
        write(f"{name}.csv", log(seed=seed))
    with pytest.raises(Ambiguity, match="--rename"):
        read(tmp_path)
    assert sorted(read(tmp_path, path="{label}", rename=["Fig*=fig", "Plum*=plum"]).y) == ["fig"] * 2 + ["plum"] * 2


def test_the_digits_of_a_formula_count_no_take(write, log, tmp_path):
    for seed, name in enumerate(gases := ["C2H5OH", "CO", "H2", "NO2"]):
        write(f"gases/{name}.csv", log(seed=seed))
        write(f"takes/S{seed + 2}.csv", log(seed=seed))
    assert (list(read(tmp_path / "gases").y), set(read(tmp_path / "takes").y)) == (gases, {"takes"})


@pytest.mark.parametrize("sign", [{"Class": np.repeat(range(5), 5)}, {"pulse": [f"Pulse_{n}" for n in range(25)]}])
def test_smooth_rows_may_still_be_samples(write, log, sign):
    file = write("a.csv", pd.DataFrame(sign).join(log(25, time=None)))
    with pytest.raises(Ambiguity, match="--rows-each 1"):
        read(file)
    assert len(read(file, rows_each=1)) == 25
    assert read(file, rows_each=0).X[0].shape[1] > 1


def test_a_sheet_of_ids_beside_a_long_table_labels_it(write, log, tmp_path, holds):
    logs = [log(seed=seed, id=seed) for seed in range(4)]
    write("dataset.dat", pd.concat(logs).to_csv(sep=" ", index=False))
    rows = "".join(f"{n}\t07-1{n + 3}-15\t{'fig' if n % 2 else 'wine'}\t1{n}.5 \n" for n in range(4))
    write("metadata.dat", f"id\tdate\t\tclass\tt0\n{rows}")
    holds(recordings := read(tmp_path), *logs)
    assert list(recordings.y) == ["wine", "fig"] * 2
    holds(read(tmp_path, **recordings.reading, predicting=True), *logs)


STAMPS = ["%Y-%m-%d %H:%M:%S,", "%H:%M:%S ", "[%S.25]   ", "%d %b %Y %H:%M:%S,", "%a %b %d %H:%M:%S %Y,"]


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize(
    "row", ["{0}MQ2 = {1} V  MQ3 = {2}  humidity = {3} %\n", "{0}MQ2: {1}\n{0}MQ3: {2}\n{0}RH: {3}\n"]
)
def test_a_time_before_named_values_is_the_clock(log, holds, stamp, row):
    times = pd.date_range("2025-06-16 14:58:01", periods=12, freq="2s").strftime(stamp)
    text = "".join(row.format(time, *values[1:]) for time, values in zip(times, log().to_numpy(), strict=True))
    holds(recordings := read_text(text), log())
    assert recordings.step_seconds == 2


def test_the_spaces_of_a_date_are_no_separator(log, holds):
    times = pd.date_range("2025-06-16 14:58", periods=12, freq="min").strftime("%a %b %d %H:%M:%S %Y")
    cells = log(time=None).to_json(orient="records", lines=True).splitlines()
    holds(read_text(pd.DataFrame({"a": times, "b": cells}).to_csv(header=False, index=False)), log())


def test_a_flux_query_whose_names_were_retitled(log, holds):
    rows = log().melt("time").itertuples()
    text = "".join(
        f",_result,{len(row.variable)},2024-03-04T10:00:{row.time:02}Z,{row.value},{row.variable}\n" for row in rows
    )
    holds(read_text(f",result,table,Time,Value,Field\n{text}"), log())


def test_home_assistant_entities_are_joined_only_within_a_folder(write, log, holds, tmp_path):
    for seed, folder in enumerate(["fig", "plum"]):
        for name in ("MQ2", "MQ3", "humidity"):
            rows = "".join(
                f"sensor.{name},{value},2024-03-04T10:00:{n:02}Z\n" for n, value in enumerate(log(seed=seed)[name])
            )
            write(f"{folder}/{name}.csv", f"entity_id,state,last_changed\n{rows}")
    holds(read(tmp_path), log(seed=0), log(seed=1))


@pytest.mark.parametrize(("place", "byte"), [(176, 77), (176, 14), (145, 8)])
def test_a_damaged_matlab_file_is_an_error_and_no_crash(write, place, byte):
    savemat(stream := BytesIO(), {"X": np.ones((20, 3)), "y": "tea"})
    data = bytearray(stream.getvalue())
    data[place] = byte
    with pytest.raises(CirlError, match="damaged"):
        read(write("a.mat", bytes(data)))


def test_recordings_without_a_label_are_counted(write, log, tmp_path):
    for seed, label in enumerate(["fig", "plum", ""]):
        write(f"{seed}.csv", log(seed=seed, label=label))
    recordings = read(tmp_path)
    assert (len(recordings), as_json(recordings)["recordings"], as_json(recordings)["unlabelled"]) == (2, 3, 1)
    assert describe(recordings)[0] == "Read 3 recordings of 12 steps, 1 s apart. Of these, 1 had no label."


def test_values_may_follow_their_names_with_only_a_space():
    text = "".join(f"TVOC {n} ppb\teCO2 {400 + n} ppm\nRaw H2 {13900 - n} \tRaw Ethanol 19738\n" for n in range(20))
    recordings = read_text(f"SGP30 test\n{text}")
    assert recordings.channels == ("TVOC", "eCO2", "Raw H2", "Raw Ethanol")
    assert recordings.X[0][:, 3].tolist() == [3, 403, 13897, 19738]


def test_units_in_the_cells_tell_the_weather_from_the_gas(log):
    rows = log().itertuples()
    recordings = read_text("".join(f"19.7{n % 9} C,985.42 hPa,{rh} %RH,{gas} Ohms\n" for n, _, gas, _, rh in rows))
    np.testing.assert_allclose(recordings.X[0], [log()["MQ2"]])
    np.testing.assert_allclose(recordings.confounders.iloc[0, 0], log()["humidity"])
    assert recordings.confounders.iloc[0, 1][1] == 19.71


@pytest.mark.parametrize("naming", ["sensor_type", "metric", "parameter"])
def test_the_column_that_names_each_value_is_the_one_that_changes(log, holds, naming):
    long = log().melt("time", var_name=naming).sort_values("time", kind="stable")
    long.insert(0, "sensor_id", "helmet")
    holds(read_text(long.to_csv(index=False)), log())


def test_new_files_to_be_scored_bring_their_own_manifest(write, log, tmp_path):
    for folder, kinds in (("old", ["fig", "wine"]), ("new", ["wine", "fig"])):
        write(f"{folder}/metadata.csv", pd.DataFrame({"file": ["1.csv", "2.csv"], "class": kinds}))
        for number in (1, 2):
            write(f"{folder}/{number}.csv", log(seed=number))
    reading = read(tmp_path / "old").reading | {"manifest": None}
    assert list(read(tmp_path / "new", **reading, predicting=True, labelled=True).y) == ["wine", "fig"]


@pytest.mark.parametrize("row", ["{0},MQ2:{1},{2},{3}", "{0} {1} {2} RH={3}", "{0};{1};MQ3: {2};H = {3}"])
def test_lines_that_name_only_some_values_say_so(log, holds, row):
    text = "".join(row.format(*values) + "\n" for values in log().to_numpy())
    with pytest.raises(Ambiguity, match=r"mix named and unnamed values.*all 4 in order with --columns"):
        read_text(text)
    holds(recordings := read_text(text, columns="time,MQ2,MQ3,humidity"), log())
    holds(read_text(text, **recordings.reading, predicting=True), log())


def test_status_lines_with_several_numbers_are_no_rows(log):
    rows = log(time=None, humidity=None).to_csv(sep=";", header=False, index=False).splitlines()
    recordings = read_text("".join("[wifi] retry 3 of 10, rssi -71\n" * 5 + f"{row}\n" for row in rows))
    np.testing.assert_allclose(recordings.X[0], log()[["MQ2", "MQ3"]].T)


@pytest.mark.parametrize("step", ["index", "step", "profile_idx", "gas_index"])
def test_one_sensor_with_a_counter_that_keeps_cycling_makes_scans(step):
    rows = "".join(f"{n % 10},{40 + n / 50},{1000 * (n % 10 + 1) ** 2 + n},;\n" for n in range(40))
    recordings = read_text(text := f"; {step}, humidity, gas_ohm\n{rows}")
    assert (recordings.channels, np.shape(recordings.X)) == (("gas_ohm",), (4, 1, 10))
    np.testing.assert_array_equal(read_text(text, **recordings.reading, predicting=True).X, recordings.X)


@pytest.mark.parametrize("name", ["node_num", "gas_module_idx"])
def test_devices_that_report_in_any_order_are_not_one_recording(write, log, name):
    file = write("a.csv", log(60, **{name: np.random.default_rng(0).choice([3054, 2882], 60)}))
    with pytest.raises(Ambiguity, match=f"--recording '{name}'"):
        read(file)
    assert (len(recordings := read(file, recording=name)), recordings.channels) == (2, ("MQ2", "MQ3"))


@pytest.mark.parametrize("name", ["Yaw - Z", "Solar_V", "anem", "CO_referencia", "CH4_G2301", "MQ2_avg", "MQ3_ma5"])
def test_other_instruments_and_summaries_are_no_sensor(write, log, name):
    assert read(write("a.csv", log(**{name: log(seed=1)["MQ2"]}))).channels == ("MQ2", "MQ3")


def test_a_spreadsheets_short_dates_are_no_label(write, log):
    assert len(read(write("a.csv", log(60, tag=np.repeat(["14-Mar", "15-Mar", "16-Mar"], 20))))) == 1


@pytest.mark.parametrize("tags", [["", ".1", ".2"], [" (tea)", " (rum)", " (air)"]])
def test_blocks_as_pandas_or_brackets_mark_them(write, tags):
    names = [sensor + tag for tag in tags for sensor in ("MQ2", "MQ3")]
    file = write("a.csv", pd.DataFrame(np.random.default_rng(0).normal(300, 5, (20, 6)), columns=names))
    with pytest.raises(Ambiguity, match="--side-by-side"):
        read(file)
    assert np.shape(read(file, side_by_side=True).X) == (3, 2, 20)


@pytest.mark.parametrize(
    "names", ["A_1,B_1,A_2,B_2,A_3,B_3", "Sn_300,W_300,Sn_350,W_350,Sn_400,W_400", "VOC,Odor,Smell"]
)
def test_a_folder_a_class_is_clear_whatever_the_sensors_are_called(write, log, tmp_path, names):
    for take in range(4):
        columns = {name: log(40, 10 * take + at)["MQ2"] for at, name in enumerate(names.split(","))}
        write(f"{'ab'[take % 2]}/{take}.csv", pd.DataFrame(columns))
    recordings = read(tmp_path)
    assert (",".join(recordings.channels), list(recordings.y)) == (names, ["a", "a", "b", "b"])


@pytest.mark.parametrize("naming", ["file", "id"])
def test_the_manifest_of_training_describes_only_its_own_recordings(write, log, tmp_path, naming, codes):
    for folder, seeds in (("old", (0, 1)), ("new", (2, 3)), ("swapped", (1, 0)), ("copy", (0, 1))):
        if naming == "id":
            write(f"{folder}/all.csv", pd.concat(log(seed=seed, id=at) for at, seed in enumerate(seeds)))
        for at, seed in enumerate(seeds * (naming == "file")):
            write(f"{folder}/{at}.csv", log(seed=seed))
    sheet = write("sheet.csv", pd.DataFrame({naming: [0, 1], "label": ["fig", "rum"], "age": [30, 60]}))
    reading = read(tmp_path / "old", manifest=sheet).reading
    for folder in ("old", "copy"):
        again = read(tmp_path / folder, **reading, predicting=True)
        assert (list(again.y), list(again.metadata["age"])) == (["fig", "rum"], [30, 60])
    for folder in ("new", "swapped"):
        new = read(tmp_path / folder, **reading, predicting=True)
        assert (len(new), new.y, "age" in new.metadata, "old-manifest" in codes(new)) == (2, None, False, True)
    assert list(read(tmp_path / "new", **reading, predicting=True, manifest_given=True).y) == ["fig", "rum"]


@pytest.mark.parametrize("banner", ["Probe:,{0}", "Sample name = {0}", "Sample Name,my {0}\nSample Type,{0}"])
def test_a_sample_that_is_named_above_the_header_is_the_label(write, log, tmp_path, banner):
    for seed, name in enumerate(["rose", "lily"]):
        write(f"{seed}.csv", f"{banner.format(name)}\n{log(seed=seed, humidity=None).to_csv(index=False)}")
    assert list(read(tmp_path).y) == ["rose", "lily"]


def test_the_second_part_of_a_files_name_is_offered_as_the_label(write, log, tmp_path):
    for seed, name in enumerate(["B1_fig_F10_R1", "B1_rum_F10_R1", "B2_fig_F20_R1", "B2_rum_F20_R1"]):
        write(f"{name}.csv", log(seed=seed))
    with pytest.raises(Ambiguity, match=r"--path '\{\}_\{label\}_\*'"):
        read(tmp_path)
    assert list(read(tmp_path, path="{}_{label}_*").y) == ["fig", "rum"] * 2
