import numpy as np

from cirl.recordings import read_text


def test_sensors_that_write_rows_in_turn_share_a_clock(log):
    text = (
        "# EdfVersion=4.0\n# Type=float64\tType=string\nEpoch_UTC\tLocal_Date_Time\tSRAW_VOC_1\tRH_SHT40_2\tT_SHT40_2\n"
    )
    for row in log().itertuples():
        text += f"{1709546400 + row.time}\tx\t{row.MQ2}\t\t\n{1709546400.1 + row.time}\tx\t\t{row.humidity}\t21.5\n"
    recordings = read_text(text)
    assert (recordings.channels, recordings.step_seconds, recordings.confounders.shape) == (("SRAW_VOC_1",), 1, (1, 2))
    np.testing.assert_array_equal([recordings.X[0][0], recordings.confounders.iloc[0, 0]], log()[["MQ2", "humidity"]].T)
