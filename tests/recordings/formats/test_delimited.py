import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cirl.errors import CirlError
from cirl.recordings import read, read_text


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(3, 25), st.integers(2, 7)),
    seed=st.integers(0, 1000),
    separator=st.sampled_from([",", ";", "\t", "|", " "]),
    comma=st.booleans(),
    number=st.sampled_from([".2f", ".4f", ".5E", "+.1f", ".0f"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\n\r\n"]),
    banner=st.sampled_from(["", "Run of 3 May, bench 2\n\n", "# a comment\n# rate: 10\n", "Operator;Ann\nRate;10\n"]),
    headed=st.booleans(),
    label=st.sampled_from([None, "tea", "green tea", "007", "NA", "café"]),
)
def test_a_table_reads_back_the_same_in_any_dialect(
    shape, seed, separator, comma, number, quoting, encoding, line_end, banner, headed, label
):
    cells = [[format(value, number) for value in row] for row in np.random.default_rng(seed).uniform(-90, 9000, shape)]
    names = [f"S{at + 1}" for at in range(shape[1])]
    more = [label] if label else []
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([names + ["label"] * len(more)] * headed)
    writer.writerows([*(cell.replace(".", ",") if comma else cell for cell in row), *more] for row in cells)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        file.write_bytes(((banner if headed else "") + text.getvalue()).replace("\n", line_end).encode(encoding))
        recordings = read(file, columns=None if headed else names + ["label"] * len(more))
    assert recordings.channels == tuple(names)
    np.testing.assert_array_equal(recordings.X[0].T, np.array(cells, float))
    assert not label or recordings.y[0] == label


def lines_of(log):
    return log.to_csv(index=False, float_format="%.2f").splitlines()


FORMS = {
    "title": lambda head, rows: ["Coffee, second try", "", head, *rows],
    "metadata": lambda head, rows: ["Device,nose 1,,", "Rate,1,,", "Date,2024-03-01,,", ",,,", head, *rows],
    "long banner": lambda head, rows: [*(f"setting {n} = {n * 3}" for n in range(80)), head, *rows],
    "comments": lambda head, rows: ["# above", head, "# below,1,2,3", *rows[:4], "// in", *rows[4:], "# end"],
    "commented header": lambda head, rows: ["# made by hand", f"# {head}", *rows],
    "units": lambda head, rows: [head, "s,kOhm,kOhm,%", *rows],
    "no units": lambda head, rows: [head, "-,-,-,-", *rows],
    "groups above": lambda head, rows: [",gas,gas,air", head, *rows],
    "repeated header": lambda head, rows: [head, *rows[:5], "Booting...", head, *rows[5:]],
    "spare separators": lambda head, rows: [head, *(row + "," * (at % 3) for at, row in enumerate(rows)), ",,,"],
    "padded": lambda head, rows: [line.replace(",", "  , ") for line in [head, *rows]],
    "lined up": lambda head, rows: ["".join(f"{cell:>10}" for cell in line.split(",")) for line in [head, *rows]],
    "cut-off line": lambda head, rows: [head, *rows, "12,30"],
    "cut-off cell": lambda head, rows: [head, *rows, "12,300.00,1500.00,4"],
    "cut-off first row": lambda head, rows: [head, "1.50,45.00,,", *rows],
    "totals": lambda head, rows: [head, *rows, "Total,3600.00,18000.00,540.00"],
    "stray quote": lambda head, rows: [head, *rows[:3], '"oops', *rows[3:]],
    "colour codes": lambda head, rows: [head, *(f"\x1b[32m{row}\x1b[0m" for row in rows), "\0\0\0"],
    "arrival times": lambda head, rows: [f"10:00:01.250 -> {line}" for line in [head, *rows]],
    "terminal log": lambda head, rows: [f"[2024-03-14 10:00:01.250] {line}" for line in [head, *rows]],
    "earlier run": lambda head, rows: [*rows[-2:], head, *rows],
    "quoted whole": lambda head, rows: [f'"{line}"' for line in [head, *rows]],
    "extra tabs": lambda head, rows: [head.replace(",", "\t"), *(row.replace(",", "\t\t") for row in rows)],
    "final semicolons": lambda head, rows: [head, *(f"{row};" for row in rows)],
    "units in cells": lambda head, rows: [head, *(f"{row} %" for row in rows)],
}


@pytest.mark.parametrize("form", FORMS)
def test_what_surrounds_the_rows_changes_nothing(form, log, holds):
    table = log(humidity=np.linspace(44, 45.1, 12).round(1))
    head, *rows = lines_of(table)
    recordings = read_text("\n".join(FORMS[form](head, rows)))
    holds(recordings, table)
    assert recordings.rows == 12


@given(
    st.lists(
        st.lists(st.sampled_from(["1.5", " 007", "", "nan", "1e3", "-200", "Total", "#x"]), min_size=3, max_size=5),
        max_size=4,
    )
)
def test_the_quick_parser_for_commas_agrees_with_the_general_one(log, odd):
    head, *rows = lines_of(log())
    text = "\n".join([head, *map(",".join, odd[:1]), *rows, *map(",".join, odd[1:])])
    quick, general = (read_text(text.replace(",", mark), time="none", separator=mark) for mark in ",|")
    np.testing.assert_array_equal(quick.X, general.X)
    assert quick.problems == general.problems


def test_left_out_rows_are_reported_with_their_line(log):
    head, *rows = lines_of(log())
    rows[4] = "4,30"
    (problem,) = read_text("\n".join([head, *rows]), "log.csv").problems
    assert (problem.code, problem.where) == ("damaged-rows", ("log.csv line 6",))


def test_a_serial_capture_loses_its_junk_and_nothing_else():
    rows = [f"0.{20 + n} 0.05 0.0{n % 7}" for n in range(20)]
    banner = "=~=~= PuTTY log 2023.02.16 09:15:09 =~=~="
    recordings = read_text(
        "\r\n \r\n".join([banner, ".06A0  A1  A2", *rows[:15], "0. 0.05 0.05", *rows[15:], "0.29 0"])
    )
    assert recordings.channels == ("A0", "A1", "A2")
    np.testing.assert_allclose(recordings.X[0][0], np.arange(20, 40) / 100)


def test_a_row_of_units_gives_the_time_its_unit(log):
    head, *rows = lines_of(log(time=np.arange(12) * 5))
    assert read_text("\n".join([head, "ms,V,V,%", *rows])).step_seconds == 0.005


@pytest.mark.parametrize("header", ["0,1,2", "time,1,2,3", "time,101,102,105"])
def test_numbers_can_be_names(header):
    rows = [f"{n}," * ("time" in header) + f"{300 + n * n},{412 - n * n},{7.5 * n}" for n in range(5)]
    assert read_text("\n".join([header, *rows])).X[0].shape == (3, 5)


def test_one_column():
    np.testing.assert_array_equal(read_text("MQ2\n1.5\n2.5\n2.25\n").X[0], [[1.5, 2.5, 2.25]])


def test_names_and_values_on_each_line(log, holds):
    table = log(time=None)
    lines = [f"MQ2:{a}, MQ3 = {b}, humidity: {c}%" for a, b, c in table.to_numpy()]
    for between in (", ", "\t", "\n"):
        holds(read_text("\n".join(["Warming up", *lines]).replace(", ", between)), table)


def test_a_header_one_name_short_of_spaced_columns(log, holds):
    table = log(time=[f"2024-03-14_10:00:{n:02}" for n in range(12)])
    holds(read_text(table.to_csv(sep=" ", index=False).replace("_", " ")), table)
    holds(read_text(log(time=None).to_csv(sep=" ", index_label=False)), table)


def test_a_slow_meter_does_not_cost_the_first_row(log):
    assert read_text(log(humidity=[None, *[45.5] * 11], temp=[None, *[21.5] * 11]).to_csv(index=False)).rows == 12


@pytest.mark.parametrize("lag", [0, 0.01])
def test_a_row_for_each_sensor_at_each_moment(lag, log, holds):
    stacked = log().melt("time", var_name="sensor")
    stacked["time"] += lag * (stacked.index // 12)
    for table in (stacked, stacked.sort_values("time", kind="stable")):
        holds(read_text(table.to_csv(index=False)), log())


def test_interleaved_chips_stop_training(log, holds):
    table = log(24, time=np.arange(24) // 2, chip=[0, 1] * 12)
    with pytest.raises(CirlError, match="--recording 'chip'"):
        read_text(table.to_csv(index=False))
    holds(read_text(table.to_csv(index=False), recording="chip"), table[::2], table[1::2])


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('S1,S2\n"1,234.5",2\n"2,345.5",3\n', [1234.5, 2]),
        ("S1;S2\n1.234,5;2\n2.345,5;3\n", [1234.5, 2]),
        ("S1;S2\n1\xa0234,5;2\n2\xa0345,5;3\n", [1234.5, 2]),
        ("S1;S2\n1.234;2,5\n2.345;3,5\n", [1234, 2.5]),
        ("S1\tS2\n1,234\t2.5\n2,345\t3.5\n", [1234, 2.5]),
        ("S1\tS2\n1,234\t2\n0,345\t3\n", [1.234, 2]),
        ("S1;S2\n1,234;2\n2,345;3\n", [1.234, 2]),
        ("S1;S2\n1.234;2\n2.345;3\n", [1.234, 2]),
        ("S1;S2\n0.125;2,5\n1.125;3,5\n", [0.125, 2.5]),
    ],
)
def test_decimal_and_thousands_marks(text, first):
    assert read_text(text).X[0][:, 0].tolist() == first


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(("mark", "decimal"), [(".", "comma"), (",", "point")])
def test_a_count_that_passes_a_thousand_is_never_taken_for_a_fraction(separator, mark, decimal):
    def text(*cells):
        return "".join(f"{cell}{separator}{row or 'S2'}\n" for row, cell in enumerate(["S1", *cells]))

    rising = text("990", "995", f"1{mark}003")
    with pytest.raises(CirlError, match="--decimal"):
        read_text(rising)
    for options in ({"decimal": decimal}, {"predicting": True}):
        assert read_text(rising, channels="S1", **options).X[0].tolist() == [[990, 995, 1003]]
    assert read_text(text("990", "995", "1.003", "1.5"), channels="S1").X[0][0, 2] == 1.003


def test_an_open_decimal_mark_stops_training_whatever_other_files_hold(write):
    write("a/1.tsv", "S1\tS2\n1,5\t2\n2,5\t3\n")
    folder = write("a/2.tsv", "S1\tS2\n1,234\t2\n2,345\t3\n").parent
    with pytest.raises(CirlError, match=r"2\.tsv: '1,234' in S1 .* --decimal"):
        read(folder)
    assert [x[0, 0] for x in read(folder, decimal="point").X] == [1.5, 1234]


def test_decimal_commas_between_commas_are_refused():
    with pytest.raises(CirlError, match="more values than the header has names"):
        read_text("S1,S2\n1,5,2,5\n1,6,2,7\n1,4,2,9\n")


def test_a_second_header_in_another_order_is_refused():
    with pytest.raises(CirlError, match="line 4: a second header"):
        read_text("S1,S2\n1,20\n2,21\nS2,S1\n22,3\n23,4\n")


def test_a_row_a_sensor():
    values = np.random.default_rng(0).uniform(200, 900, (3, 20)).round(1)
    rows = [",".join([f"MQ{at}", *map(str, row)]) for at, row in enumerate(values)]
    for text in ("\n".join(rows), "\n".join([f"sensor,{','.join(map(str, range(20)))}", *rows])):
        with pytest.raises(CirlError, match="--sensor-rows"):
            read_text(text)
        recordings = read_text(text, sensor_rows=True)
        assert recordings.channels == ("MQ0", "MQ1", "MQ2")
        np.testing.assert_array_equal(recordings.X[0], values)


def test_too_many_columns_are_refused():
    with pytest.raises(CirlError, match="limit is 2,048"):
        read_text("1.5," * 5000 + "\n")


@pytest.mark.parametrize("above", ["", "Heater sweep\n"])
@pytest.mark.parametrize("columns", [["MQ2", "MQ3"], ["time", "MQ2", "MQ3"]])
def test_heater_temperatures_are_a_header(above, columns, log):
    table = log()[columns].rename(columns={"MQ2": "200 °C", "MQ3": "300 °C"})
    recordings = read_text(above + table.to_csv(index=False))
    assert recordings.channels == ("200 °C", "300 °C")
    np.testing.assert_allclose(recordings.X[0], log()[["MQ2", "MQ3"]].T)


def test_a_first_row_with_the_units_of_the_others_is_data():
    np.testing.assert_allclose(read_text("200 mV,300 mV\n207 mV,305 mV\n203 mV,309 mV\n").X[0][0], [200, 207, 203])


@pytest.mark.parametrize(("shape", "channels"), [(dict, ("MQ2", "MQ3")), (list, ("data 1", "data 2"))])
def test_python_objects_in_cells_become_columns(shape, channels, log):
    sensors = log()[["MQ2", "MQ3"]]
    cells = sensors.to_dict("records") if shape is dict else sensors.to_numpy().tolist()
    recordings = read_text(log(MQ2=None, MQ3=None, data=cells).to_csv(index=False))
    assert recordings.channels == channels
    np.testing.assert_allclose(recordings.X[0], sensors.T)


@pytest.mark.parametrize("label", ["{tea}", "[tea]", "[0, 1]"])
def test_a_label_in_brackets_stays(label, log):
    assert list(read_text(log(label=label).to_csv(index=False)).y) == [label]
