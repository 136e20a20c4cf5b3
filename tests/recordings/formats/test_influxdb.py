import pytest

from cirl.recordings import read_text

FIELDS = ("MQ2", "MQ3", "humidity")


def stamp(row):
    return f"2024-03-04T10:00:{row.time:02}.000000001Z"


def annotated(table, device):
    top = "#group,false,false,true,true\n#datatype,string,long\n#default,_result,\n"
    top += ",result,table,_start,_stop,_time,_value,_field,_measurement,device\n"
    return "".join(
        top + "".join(f",,0,a,b,{stamp(row)},{getattr(row, name)},{name},nose,{device}\n" for row in table.itertuples())
        for name in FIELDS
    )


def lines(table, device):
    return "".join(
        f"nose,device={device} MQ2={row.MQ2},MQ3={row.MQ3},humidity={row.humidity} {1709546400 + row.time}000000000\n"
        for row in table.itertuples()
    )


def a_measurement_a_sensor(table, device):
    return "".join(
        f"V,device={device},entity_id={name} value={getattr(row, name)} {1709546400 + row.time}000\n"
        for row in table.itertuples()
        for name in FIELDS
    )


@pytest.mark.parametrize("form", [annotated, lines, a_measurement_a_sensor])
def test_fields_are_columns_and_devices_are_never_mixed(form, log, holds):
    recordings = read_text(form(log(seed=1), "a") + form(log(seed=2), "b"), label="device")
    holds(recordings, log(seed=1), log(seed=2))
    assert (list(recordings.y), recordings.step_seconds, recordings.dated) == (["a", "b"], 1, True)


def test_a_pivoted_query(log, holds):
    rows = "".join(f",_result,0,{stamp(row)},nose,{row.MQ2},{row.MQ3},{row.humidity}\n" for row in log().itertuples())
    holds(read_text(f",result,table,_time,_measurement,MQ2,MQ3,humidity\n{rows}"), log())
