import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl.errors import CirlError
from cirl.recordings import read, read_text
from cirl.recordings.cells.vocabulary import kind_of

NO_SENSORS = [
    "Timestamp (ms)", "millis", "No.", "index", "sample_count", "Battery [V]", "vbat", "press_hPa", "Altitude",
    "Flow Rate", "Humidity 2", "RH_out", "AH", "Dew point", "tempC", "CO(GT)", "TVC", "concentration_ppm", "log_gas",
    "ema_fast", "subject_id", "Day", "heater", "Status", "湿度", "S.No", "reading_no", "t_ms", "dht_h", "BME280_P",
    "Tamb", "CH1 (°C)", "B [hPa]", "free_heap", "Akku",
]  # fmt: skip
SENSORS = [
    "NO",
    "NO2",
    "CO",
    "H2",
    "H2S",
    "VOC Index",
    "gas_ohm",
    "PT08.S1(CO)",
    "C2H5OH",
    "COmin",
    "TGS 2602",
    "film A",
    "ADC_count",
    "R 200 °C",
]


@pytest.mark.parametrize("name", NO_SENSORS + SENSORS)
def test_only_sensors_become_channels(name, log):
    table = log(**{name: np.random.default_rng(1).uniform(10, 90, 12)})
    assert (name in read_text(table.to_csv(index=False)).channels) == (name in SENSORS)


def test_any_column_is_a_channel_when_asked_for(log):
    assert read_text(log(pressure=log()["MQ2"]).to_csv(), channels="mq*, Pressure").channels == (
        "MQ2",
        "MQ3",
        "pressure",
    )


def test_columns_whose_names_say_nothing_are_judged_by_their_values(log):
    rows = np.arange(200)
    table = log(200, alpha=log(200, 5)["MQ2"], beta=rows + 7, gamma=rows // 100 * 2.5 + 3, omega=rows // 3 % 2, dead=7)
    recordings = read_text(table.to_csv())
    assert recordings.channels == ("MQ2", "MQ3", "alpha", "dead")
    assert recordings.roles["beta"] == "unused: counter"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("zz", lambda rows, label: 1000 * label + 2 * rows),
        ("zz", lambda rows, label: 1000 * label - rows),
        ("zz", lambda rows, label: 1000 * label + rows // 3),
        ("zz", lambda rows, label: 1000 * label + rows * 503 + rows % 3),
        ("zz", lambda rows, label: np.random.default_rng(label).integers(200, 900, len(rows)).cumsum()),
        ("gas", lambda rows, label: label + 1),
        ("CO (ppm)", lambda rows, label: (rows > 10) * (10 + 50 * label)),
    ],
)
def test_clocks_counters_and_doses_are_known_by_their_values(write, tmp_path, log, name, values):
    for label in range(2):
        write(f"{label}/a.csv", log(60, label, **{name: values(np.arange(60), label)}))
    assert read(tmp_path).channels == ("MQ2", "MQ3")


def test_a_smooth_response_and_a_quiet_sensor_are_sensors(log):
    rows = np.arange(200)
    table = log(200, film=100 * (1 - np.exp(-rows / 60)), eCO2=400 + (rows > 150))
    assert read_text(table.to_csv(index=False)).channels == ("MQ2", "MQ3", "film", "eCO2")


@pytest.mark.parametrize(("level", "channels"), [(0, ("MQ2",)), (1450, ("MQ2", "MQ3"))])
def test_a_channel_stuck_in_one_class_is_dropped_unless_that_is_its_floor(write, tmp_path, log, level, channels):
    for seed in range(3):
        write(f"air/{seed}.csv", log(40, seed, MQ3=level))
        write(f"tea/{seed}.csv", log(40, seed + 3, MQ3=np.r_[1450, log(39, seed)["MQ3"]]))
    assert read(tmp_path).channels == channels


@pytest.mark.parametrize("names", [("NH3 conc", "H2S conc"), ("delta_R1", "delta_R2"), ("gas_step0", "gas_step1")])
def test_an_instrument_with_no_other_sensors(log, names):
    table = log().rename(columns=dict(zip(("MQ2", "MQ3"), names, strict=True)))
    assert read_text(table.to_csv()).channels == names


def test_numbered_meters_are_no_sensors(log):
    recordings = read_text(log(humidity=None, T1=log()["MQ2"] / 14, H1=log()["humidity"]).to_csv())
    assert (recordings.channels, list(recordings.confounders)) == (("MQ2", "MQ3"), ["H1", "T1"])


@pytest.mark.parametrize("name", ["Fruit", "gas_type", "Sample", "class_id"])
def test_the_only_column_that_tells_classes_apart_is_the_label(log, name):
    assert list(read_text(log(**{name: np.repeat(["tea", "rum"], 6)}).to_csv()).y) == ["tea", "rum"]


def test_infinity_in_an_unknown_column_is_no_clock(log):
    assert read_text(log(alpha=["inf", "inf", *log()["MQ2"][2:]]).to_csv(index=False)).reading["time"] == "time"


def test_letters_in_a_run_are_sensors():
    rows = np.random.default_rng(0).uniform(200, 900, (6, 11))
    text = "\n".join([",".join("ABCDEFGHIJK"), *(",".join(map(str, row)) for row in rows)])
    assert len(read_text(text).channels) == 11
    assert kind_of("H") == "humidity"


def test_channels_match_by_name_whatever_their_order_case_and_units(write, tmp_path, log, holds):
    write("a/1.csv", log())
    names = {"time": "Time (ms)", "MQ2": " mq-2 (raw)", "MQ3": "MQ_3_ppm", "humidity": "RH [%]"}
    write("b/1.csv", log(seed=1, time=np.arange(12) * 1000).rename(columns=names).iloc[:, ::-1])
    holds(read(tmp_path), log(), log(seed=1))


def test_names_that_differ_only_in_their_unit_stay_apart(write, tmp_path):
    write("a/1.csv", "S1 (V),S1 (ppm)\n1,20\n2,30\n")
    write("b/1.csv", "s1 [ppm],s1 [v]\n20,1\n30,2\n")
    np.testing.assert_array_equal(*read(tmp_path).X)


@pytest.mark.parametrize("option", ["label", "group", "confounder", "channels", "ignore", "time", "recording", "phase"])
def test_a_mistyped_column_names_the_file_and_the_likely_one(option, log):
    with pytest.raises(CirlError, match=rf"log\.csv: has no column 'humidty' for --{option}\. Did you mean 'humidity'"):
        read_text(log().to_csv(index=False), "log.csv", **{option: "humidty"})


def test_mistyped_settings():
    with pytest.raises(CirlError, match="Did you mean 'window'"):
        read_text("", windw=3)
    with pytest.raises(CirlError, match="--baseline cannot be 'soon'"):
        read_text("", baseline="soon")


def test_labels_merge_by_case_and_spaces_and_otherwise_stay_as_written(write, tmp_path, log):
    for seed, label in enumerate(["Coffee", "Coffee", " coffee ", "NA", "007", "7", "nan", "caf\xe9", "cafe\u0301"]):
        write(f"{seed}.csv", log(seed=seed, label=label))
    assert list(read(tmp_path).y) == ["Coffee"] * 3 + ["NA", "007", "7", "nan"] + ["caf\xe9"] * 2


def test_two_likely_labels_stop_training(log):
    text = log(odour="tea", category="drink").to_csv(index=False)
    with pytest.raises(CirlError, match="--label"):
        read_text(text)
    assert read_text(text, label="Category").y[0] == "drink"


def test_one_class_is_reported_with_where_it_came_from(write, tmp_path, log):
    write("all/1.csv", log(seed=1))
    write("all/2.csv", log(seed=2))
    assert "the label 'all', from the folder" in str(*read(tmp_path).problems)


def test_weather_columns_without_a_header_stop_training(log, holds):
    text = log(time=1.7e9 + np.arange(12)).to_csv(index=False, header=False)
    with pytest.raises(CirlError, match=r"column 4 may be .* --columns"):
        read_text(text)
    holds(read_text(text, columns="time,MQ2,MQ3,humidity"), log())
    assert read_text(text, channels="2..3", confounder=4).channels == ("column 2", "column 3")
    with pytest.raises(CirlError, match="has 4 columns, and --columns names 2"):
        read_text(text, columns="a,b")


def test_path_parts_become_columns(write, tmp_path, log):
    write("Lab 1/green-tea.17.csv", log())
    write("yard/rum.2.a.CSV", log(seed=1))
    recordings = read(tmp_path, path="{place}/{label}.*.csv", group="place")
    assert (list(recordings.y), list(recordings.groups)) == (["green-tea", "rum"], ["Lab 1", "yard"])
    with pytest.raises(CirlError, match=r"green-tea\.17\.csv: does not fit --path"):
        read(tmp_path, path="{label}_*.csv")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_manifest_joins_by_file_name(separator, write, tmp_path, log, codes):
    for seed, name in enumerate(["a/run 1.csv", "a/2.csv", "b/2.csv", "b/unlisted.csv"]):
        write(name, log(seed=seed))
    rows = [
        "My runs",
        "Label,File,Day,Dose",
        "007,RUN 1,1,0.5",
        "NA,a\\2.csv,2,1",
        "green tea,./b/2.csv,2,2",
        "x,gone,1,1",
    ]
    manifest = write("manifest.csv", "\n".join(rows).replace(",", separator))
    recordings = read(tmp_path, manifest=manifest, confounder=["dose", "day", "humidity"])
    assert list(recordings.y) == ["NA", "007", "green tea"]
    assert list(recordings.confounders) == ["humidity", "Dose", "Day"]
    assert recordings.confounders.iloc[1, 1:].tolist() == [0.5, "1"]
    assert codes(recordings) == {"not-in-manifest", "not-found", "no-label"}
    assert list(read(tmp_path, manifest=manifest, label="dose", regression=True).y) == [1, 0.5, 2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("other.csv,x", "no column holds the files' names"),
        ("1.csv,x\n1.csv,y", "more than once"),
        ("1.csv,x", "folders too"),
    ],
)
def test_a_manifest_that_does_not_fit(rows, message, write, tmp_path, log):
    write("a/1.csv", log())
    write("b/1.csv", log(seed=1))
    with pytest.raises(CirlError, match=message):
        read(tmp_path, manifest=write("manifest.csv", f"file,label\n{rows}\n"))


@pytest.mark.parametrize("name", ["Voltage", "voltage (V)", "current_mA", "Power [mW]", "busVoltage"])
def test_an_electrical_column_is_a_sensor_only_where_none_is_named(name, log):
    table = log(**{name: log(seed=1)["MQ2"]})
    assert read_text(table.to_csv(index=False)).channels == ("MQ2", "MQ3")
    alone = table.drop(columns=["MQ2", "MQ3"]).assign(gas="tea")
    assert read_text(alone.to_csv(index=False)).channels == (name,)


@pytest.mark.parametrize("name", ["Voltage (MQ7)", "MQ7 voltage", "voltage_2"])
def test_a_sensors_own_voltage_is_a_sensor(name, log):
    assert read_text(log(**{name: log(seed=1)["MQ2"]}).to_csv(index=False)).channels == ("MQ2", "MQ3", name)


def test_a_date_is_never_the_label(log):
    recordings = read_text(log(24, when=np.repeat(["3/21/2024", "3/22/2024"], 12), Date="21/03/2024").to_csv())
    assert (len(recordings), recordings.reading["label"]) == (1, "folder")


def test_z_scores_and_a_reference_analyser_are_not_sensors(log):
    others = {
        name: log(seed=3)["MQ2"] / 15 for name in ("sigma_co2", "MQ2_z", "sigma_temp", "LGR_CH4", "ref_NO2", "temp")
    }
    recordings = read_text(log(**others).to_csv(index=False))
    assert (recordings.channels, list(recordings.confounders)) == (("MQ2", "MQ3"), ["humidity", "temp"])


@pytest.mark.parametrize("name", ["R4", "film"])
def test_a_sensor_that_sits_on_its_floor_is_a_sensor(name, log):
    assert name in read_text(log(200, **{name: np.r_[7500, 6800, 6100, [5600] * 197]}).to_csv(index=False)).channels


def test_an_unknown_column_that_reaches_a_floor_in_two_steps_is_a_doubt(log):
    text = log(200, Rc=np.r_[900, 700, [560] * 198]).to_csv(index=False)
    with pytest.raises(CirlError, match="'Rc' may be a setting"):
        read_text(text)
    assert [len(read_text(text, **option).channels) for option in ({"ignore": "Rc"}, {"channels": "MQ*,Rc"})] == [2, 3]


@given(st.permutations([100, 250, 1000, 5000]), st.integers(3, 4), st.integers(1, 5))
def test_a_setting_that_is_swept_is_no_sensor_and_one_that_flickers_is(log, order, count, held):
    swept, flickering = np.take(order, np.arange(90) // held % count), np.random.default_rng(0).choice(order, 90)
    assert read_text(log(90, Fq=swept, Rc=flickering).to_csv(index=False)).channels == ("MQ2", "MQ3", "Rc")


@pytest.mark.parametrize("header", [False, ["field1", "field2", "field3", "field4", "field5"]])
@pytest.mark.parametrize("level", [60, 150, 3000])
def test_unnamed_meters_are_never_sensors_in_silence(header, level, log):
    rows = np.arange(60)
    gases = {at: (level * (0.6 + np.exp(-rows / (9 + at)) / 3)).round(4) for at in range(3)}
    table = pd.DataFrame({"h": 44 + rows // 25, "t": 24 + rows // 40} | gases)
    with pytest.raises(CirlError, match=r"1, \w+ ?2 may be temperature, pressure or humidity"):
        read_text(table.to_csv(index=False, header=header))
    assert len(read_text(table.iloc[:, 2:].to_csv(index=False, header=False)).channels) == 3


def test_columns_overrides_a_header_and_a_model_remembers_that(log, holds):
    text = log().to_csv(index=False, header=list("abcd"))
    recordings = read_text(text, columns="time,MQ2,MQ3,humidity")
    holds(recordings, log())
    holds(read_text(text, **recordings.reading, predicting=True), log())
    holds(read_text(log().iloc[:, ::-1].to_csv(index=False), **recordings.reading, predicting=True), log())
