import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read_text

VALUES = np.random.default_rng(0).uniform([300, 1500, 40], [400, 1600, 50], (12, 3)).round(2)


def rows(form):
    return "".join(form.format(*row, n=n) + "\n" for n, row in enumerate(VALUES))


@pytest.mark.parametrize(
    "form",
    [
        "b'{},{},{}\\r\\n'",
        "({}, {}, {})",
        "<{},{},{}>",
        "Data: {},{},{}",
        "2024-03-14 10:05:{n:02},1 - INFO - {},{},{}",
    ],
)
def test_wrapped_rows_lose_no_column(form):
    np.testing.assert_array_equal(read_text(rows(form), columns="a,b,c").X[0], VALUES.T)


@pytest.mark.parametrize(
    ("head", "form", "channels", "humidity"),
    [
        ("", "MQ2,{},MQ3,{},RH,{}", ("MQ2", "MQ3"), "RH"),
        ("Sensor 1 Sensor 2 RH\n", "{} {} {}", ("Sensor 1", "Sensor 2"), "RH"),
        ("Gas A   Gas B   Rel Humidity\n", "{}  {}  {}", ("Gas A", "Gas B"), "Rel Humidity"),
        ("A1,A2,X1\nkOhm,kOhm,%RH\n", "{},{},{}", ("A1", "A2"), "X1 (%RH)"),
        ("Time,MQ2,MQ3,\n,out,out,hum\n", "{n},{},{},{}", ("MQ2", "MQ3"), "hum"),
        ("Time,A,B,DHT22,,\n,out,out,hum,temp,dew\n", "{n},{},{},{},22,9", ("A out", "B out"), "hum"),
    ],
)
def test_humidity_keeps_its_name(head, form, channels, humidity):
    recordings = read_text(head + rows(form))
    assert (recordings.channels, recordings.confounders.columns[0]) == (channels, humidity)
    np.testing.assert_array_equal(recordings.X[0], VALUES.T[:2])


def test_a_wide_file_with_no_names_may_have_a_row_a_sensor():
    text = "\n".join(",".join(map(str, row)) for row in np.tile(VALUES.T[:2], 10))
    with pytest.raises(CirlError, match="--sensor-rows"):
        read_text(text)
