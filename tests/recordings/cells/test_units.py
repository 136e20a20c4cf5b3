import numpy as np
import pytest

from cirl.recordings import read, read_text


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.0 V", "950 mV", "1.1V"], [1, 0.95, 1.1]),
        (["950 mV", "1,5 V", "900"], [950, 1500, 900]),
        (["800 kOhm", "1.2 MΩ", "500 ohms"], [800, 1200, 0.5]),
        (["2 ppm", "500 ppb", "0.1 %"], [2, 0.5, 1000]),
    ],
)
def test_cells_are_brought_to_the_unit_of_the_first(cells, values, log, codes):
    recordings = read_text(log(3, MQ2=cells).to_csv(index=False))
    np.testing.assert_allclose(recordings.X[0][0], values)
    assert "converted-units" in codes(recordings)


def test_new_files_are_brought_to_the_units_of_training(log):
    reading = read_text(log(3, MQ2=["1.0 V", "1.1 V", "1.2 V"], **{"temp (°C)": 20}).to_csv()).reading
    for columns in ({"MQ2": ["950 mV"] * 3}, {"MQ2": None, "MQ2 [mV]": 950}):
        new = read_text(log(3, temp_F=68, **columns).to_csv(), **reading, predicting=True)
        np.testing.assert_allclose([new.X[0][0], new.confounders.iloc[0, 1]], [[0.95] * 3, [20] * 3])


@pytest.mark.parametrize("doses", [("1ppm", "500ppb"), ("1 mL", "500 uL"), ("1 mg", "500 µg")])
def test_doses_in_several_units(doses, write, tmp_path, log):
    files = [write(f"{dose}/a.csv", log(seed=seed)) for seed, dose in enumerate(doses)]
    recordings = read(tmp_path, regression=True)
    np.testing.assert_allclose(recordings.y, [1, 0.5])
    assert read(files[1], **recordings.reading, predicting=True, labelled=True).y == pytest.approx([0.5])
