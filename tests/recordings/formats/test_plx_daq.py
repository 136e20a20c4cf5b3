from cirl.recordings import read_text


def test_commands_and_placeholders_are_no_columns(log, holds):
    rows = "".join(f"DATA,TIME,{row.MQ2},{row.MQ3},{row.humidity},AUTOSCROLL_20\n" for row in log().itertuples())
    holds(read_text(f"CLEARDATA\nLABEL,Time,MQ2,MQ3,Humidity\nRESETTIMER\n{rows}ROW,SET,2\n"), log())
