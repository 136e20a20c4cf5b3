import numpy as np

from cirl.recordings import read


def cyranose(idle, ambient, date):
    flags = [0] * idle + [1] * ambient + [3] * 6 + [7] * 4 + [0] * (idle + 2)
    rows = [
        f"{70 + row / 2:.6f}, 0, 33.9, 4095.0, {flag}, {2 + flag + row / 1000}, {1 + flag}"
        for row, flag in enumerate(flags)
    ]
    head = '"Time","","Ambient Temp [C]","Battery Raw Reading","Flag","S1","S2"'
    return "\n".join(['"Sensigent +++ Cyranose 320 unit"', f'"{date}","3:8 PM","Heater ON"', head, *rows, ""])


def test_cyranose_exports_line_up_at_the_sample_and_carry_their_date(write, tmp_path):
    write("mint/1.csv", cyranose(3, 5, "6/7/2026"))
    write("blank/1.csv", cyranose(9, 6, "7/22/2026"))
    recordings = read(tmp_path, group="date")
    assert (recordings.channels, recordings.baseline, recordings.step_seconds) == (("S1", "S2"), 5, 0.5)
    for x in recordings.X:
        assert x[1].tolist() == [2] * 5 + [4] * 6 + [8] * 4
    assert list(recordings.groups) == ["2026-07-22", "2026-06-07"]
    assert np.datetime64(int(recordings.about["start"][1]), "s") == np.datetime64("2026-06-07T15:08")
