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


@pytest.mark.parametrize(
    "status", ["Still idle after {} seconds - polling again...", "Battery: {}", "Cycle {}", "WiFi lost, retry {}, wait"]
)
@pytest.mark.parametrize("separator", [",", " ", ";"])
@pytest.mark.parametrize("many", [8, 60])
def test_status_lines_may_outnumber_the_rows(status, separator, many):
    lines = [f"{row}\n" + "".join(status.format(n) + "\n" for n in range(many)) for row in rows("{},{},{}").split()]
    text = "MQ2,MQ3,RH\n" + "".join(lines)
    np.testing.assert_array_equal(read_text(text.replace(",", separator)).X[0], VALUES.T[:2])


@pytest.mark.parametrize(
    ("banner", "separator"),
    [
        ("Gas sensor ready", " "),
        ("Heating, please wait, one minute", ","),
        ("Hello, world!", ","),
        ("Starting up now", " "),
    ],
)
def test_a_banner_is_no_header(banner, separator):
    body = rows(separator.join(["{}"] * 3))
    assert read_text(f"{banner}\n{body}", channels="*").channels == ("column 1", "column 2", "column 3")
    assert read_text(f"MQ2,MQ3,RH\n{banner}\n".replace(",", separator) + body).channels == ("MQ2", "MQ3")


@pytest.mark.parametrize("header", ["Nose,mk two", "a,b,c,d,e"])
def test_columns_override_a_header_of_another_width(header):
    np.testing.assert_array_equal(read_text(f"{header}\n{rows('{},{},{}')}", columns="MQ2,MQ3,RH").X[0], VALUES.T[:2])


@pytest.mark.parametrize("line", ["No news yet", "setting {0} = {0}", "Key{0},{0}"])
def test_a_long_banner(line):
    banner = "".join(line.format(n) + "\n" for n in range(700))
    np.testing.assert_array_equal(read_text(f"{banner}MQ2,MQ3,RH\n{rows('{},{},{}')}").X[0], VALUES.T[:2])


def test_the_limit_of_lines_above_a_header_is_named():
    with pytest.raises(CirlError, match="first 10,000 lines"):
        read_text("No news yet\n" * 10_100 + rows("{},{},{}"))


@pytest.mark.parametrize(
    "line", ["Sample Type,rose", "Sample Type:,rose,", "# Sample Type: rose", "Sample Type = rose"]
)
def test_a_line_above_the_header_can_be_the_label(line):
    recordings = read_text(f"Export\n{line}\nRH,50\nMQ2,MQ3,RH\n{rows('{},{},{}')}", label="sample type")
    assert list(recordings.y) == ["rose"]
    np.testing.assert_array_equal(recordings.confounders.iloc[0, 0], VALUES.T[2])


@pytest.mark.parametrize("row", [0, 5])
@pytest.mark.parametrize("form", ["{},inf,{}", "{},see note,{}", "{},1500.5,{},door opened"])
def test_one_odd_cell_costs_only_itself(row, form):
    lines = rows("{},{},{}").split()
    lines[row] = form.format(*VALUES[row, ::2])
    np.testing.assert_array_equal(read_text("\n".join(["MQ2,MQ3,RH", *lines, ""])).X[0][0], VALUES.T[0])


@pytest.mark.parametrize("form", ['{{"MQ2":{},"MQ3":{}}}', '7,"{{""MQ2"":{},""MQ3"":{}}}"'])
def test_one_odd_value_in_json_costs_only_itself(form):
    lines = [form.format(a, {3: "inf", 7: "nan"}.get(at, b)) for at, (a, b, _) in enumerate(VALUES)]
    np.testing.assert_array_equal(read_text("\n".join(lines), channels="MQ2").X[0][0], VALUES.T[0])


def test_losing_most_rows_stops_the_command():
    with pytest.raises(CirlError, match="split the file where its columns change"):
        read_text("MQ2,MQ3,RH\n" + rows("{},{},{}") + rows("{},{},{},1.5") + rows("{},{},{},1.5,2.5"))


def test_named_values_on_lines_of_their_own_stay_in_their_rows():
    text = rows("MQ2: {}\nMQ3: {}\nRH: {}") * 20
    np.testing.assert_array_equal(read_text(text).X[0], np.tile(VALUES.T[:2], 20))


@pytest.mark.parametrize(
    ("top", "form"),
    [
        ("rst:0x1 (RESET),boot:0x13\nclk:0x00,q:0x00,d:0x00,cs:0x00\nload:0x3fff0030,len:1344\n", "{},{},{}"),
        ("", "{},{},{}\nSent packet {n} to 10.0.0.5:1883 in 12 ms, rssi -60, 3 retries"),
        ("MQ2\tMQ3\tRH\nReading\tsensors\tnow\n", "{}\t{}\t{}"),
        ("MQ2,MQ3,note\n", "{},{},the door is open and it is cold"),
        ("when,MQ2,MQ3\n", "4 Mar 2024 10:{n:02},{},{}"),
        ("", "I ({n}000) nose: mq2={} mq3={} rh={}"),
    ],
)
def test_words_around_the_numbers_cost_no_value(top, form):
    recordings = read_text(top + rows(form), predicting=True)
    np.testing.assert_array_equal(recordings.X[0][:2], VALUES.T[:2])


def test_a_title_with_a_word_for_each_column_stops_the_command():
    text = "Electronic Nose Logger\n" + rows("{} {} {}")
    with pytest.raises(CirlError, match="may be a title"):
        read_text(text)
    assert read_text(text, columns="MQ2,MQ3,RH").channels == ("MQ2", "MQ3")
