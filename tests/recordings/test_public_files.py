"""The right reading of files from real instruments."""

import pytest

from cirl.recordings import read

HOPS = "a,b,time,s1,s2,s3,s4,s5,s6,s7,temperature,pressure,humidity"


@pytest.mark.parametrize(
    ("pattern", "recordings", "rows", "channels", "value", "humidity"),
    [
        ("bosch/2024_09*.bmerawdata", 662, 6655, 1, 58314.351562, 53.008595),
        ("bosch/2021*", 360, 8423, 1, 71388.734375, None),
        ("bosch", 1022, 15078, 1, 71388.734375, None),
        ("edge-impulse", 1, 2, 18, 0, None),
        ("serial/putty*", 1, 580, 3, 0.29, None),
        ("serial/Savtest*", 1, 12, 12, 380, 25.95),
        ("serial/wAlcohol*", 29, 2398, 1, 33892, 49.43),
        ("tables/Benzena*", 1, 180, 3, 0.9767, None),
        ("tables/sample.csv", 1, 4, 15, 0, None),
        ("tables/*.txt", 1, 840, 6, 74811, None),
        ("tables/kentucky*", 1, 62, 64, 30754.2, 28.61),
        ("excel", 1, 1483, 11, 2.56, None),
    ],
)
def test_single_files_need_no_options(shared, pattern, recordings, rows, channels, value, humidity):
    found = read(list((shared / "files").glob(pattern)))
    assert (len(found), found.rows, len(found.channels), found.X[0][0, 0]) == (recordings, rows, channels, value)
    assert humidity is None or found.confounders.iloc[0, 0][0] == pytest.approx(humidity)


@pytest.mark.parametrize(
    ("name", "settings", "recordings", "labels", "channels", "humidity"),
    [
        ("drinks", {"path": "{place}/{label}.*.csv"}, 1052, 8, "co2 voc1 voc2 no2 eth co", "humd"),
        ("smellnet", {}, 323, 50, "NO2 C2H5OH VOC CO Alcohol LPG", "Humidity"),  # Gas_Resistance is 0 in ten classes
        ("beef", {"window": "30min"}, 360, 4, "MQ135 MQ136 MQ2 MQ3 MQ4 MQ5 MQ6 MQ8 MQ9", "Humidity"),
        (
            "hops",
            {"columns": HOPS, "marker": "ciclo iniciado", "label": "file"},
            230,
            30,
            "s1 s2 s3 s4 s5 s6 s7",
            "humidity",
        ),
        ("cyranose", {}, 70, 4, " ".join(f"S{n + 1}" for n in range(32)), "Ambient Temp [C]"),
    ],
)
def test_data_sets(shared, name, settings, recordings, labels, channels, humidity):
    found = read(shared / "recordings" / name, **settings)
    assert (len(found), len(set(found.y)), " ".join(found.channels)) == (recordings, labels, channels)
    assert found.confounders.columns[0] == humidity


def test_the_faults_of_smellnet_and_cyranose_are_found(shared):
    places = {problem.code: len(problem.where) for problem in read(shared / "recordings/smellnet").problems}
    assert (places["stuck-humidity"], places["damaged-rows"]) == (59, 5)
    assert "(8 channels)" in read(shared / "recordings/cyranose").problems[-1].message


def test_air(shared):
    found = read(shared / "recordings/air", label="CO(GT)", window=24, group="month", regression=True)
    assert (found.rows, len(found.channels), list(found.confounders)) == (9357, 5, ["RH", "T"])
    assert (found.groups[0], found.groups[-1], found.step_seconds) == ("2004-03", "2005-04", 3600)
    assert 0 < found.y.min() < found.y.max() < 12


def test_boschs_logs_keep_every_whole_scan_and_the_names_that_were_typed(shared):
    old = read(list((shared / "files").glob("bosch/2021*")), label="file")
    assert (len(old), old.confounders.iloc[0, 0][0]) == (840, 29.672371)
    fruit = read(shared / "recordings/bosch-fruit", drop="label=Button*,Specimen*")
    assert (fruit.rows, set(fruit.y)) == (78443, {"Air", "banana", "tangerine", "lemon", "lemonn"})
    assert set(fruit.profiles) == {"heater_301", "heater_354", "heater_411", "heater_501"}
    # Of the 7,805 runs of steps 0 to 9, three take their last step from the following scan.
    assert len(read(shared / "recordings/bosch-fruit", label="file")) == 7802
