import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read_text

VALUES = np.random.default_rng(0).uniform([1, 2, 40], [2, 3, 50], (12, 3)).round(4)


def lvm(x_columns, separator="\t", decimal=".", segments=1, restart=False, deltas=(0.5, 0.5, 0.5)):
    def spread(cells):
        return [part for cell in cells for part in (cell, "")] if x_columns == "Multi" else list(cells)

    lines = [["LabVIEW Measurement", ""], ["Writer_Version", 2], ["Decimal_Separator", "."], ["X_Columns", x_columns]]
    lines += [["***End_of_Header***"], ["***Start_Special***"], [1, 2, 3, 4], ["***End_Special***"]]
    for rows in np.split(np.arange(12), segments):
        first = 0 if restart else rows[0]
        lines += [[""], ["Channels", 3], ["Samples", *spread([len(rows)] * 3)], ["Date", *spread(["2024/03/14"] * 3)]]
        lines += [["Time", *spread(["10:00:00.5"] * 3)], ["Y_Unit_Label", *spread(["Volts", "Volts", "%RH"])]]
        lines += [["X0", *spread(first * np.array(deltas))], ["Delta_X", *spread(deltas)], ["***End_of_Header***"]]
        names = ["MQ2", "MQ\\2C3", "Untitled"]
        between = [part for name in names for part in ("X_Value", name)][1:] if x_columns == "Multi" else names
        lines.append(["X_Value", *between, "Comment"])
        for step, row in enumerate(VALUES[rows], first):
            times = step * np.array(deltas)
            cells = np.column_stack([times, row]).ravel() if x_columns == "Multi" else [times[0], *row]
            lines.append(["" if x_columns == "No" else cells[0], *cells[1:], *["lid off"] * (step % 3 > 0)])
    return "".join(separator.join(map(str, line)).replace(".", decimal) + "\r\n" for line in lines)


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize(
    "style", [{}, {"separator": ","}, {"decimal": ","}, {"segments": 3}, {"segments": 12, "restart": True}]
)
def test_every_layout_of_the_specification_gives_one_signal(x_columns, style):
    recordings = read_text(lvm(x_columns, **style))
    assert (recordings.channels, recordings.step_seconds, recordings.rows) == (("MQ2", "MQ,3"), 0.5, 12)
    np.testing.assert_array_equal(recordings.X, [VALUES.T[:2]])
    np.testing.assert_array_equal(recordings.confounders.iloc[0, 0], VALUES.T[2])


def test_a_slower_channel_is_brought_to_the_first_ones_clock():
    recordings = read_text(lvm("No", deltas=(0.5, 1, 0.5)))
    np.testing.assert_allclose(recordings.X[0][1, ::2], VALUES[:6, 1])


def test_segments_can_be_recordings():
    assert len(read_text(lvm("One", segments=3), recording="segment index")) == 3


def test_a_header_alone_is_no_signal():
    with pytest.raises(CirlError, match="no rows below"):
        read_text(lvm("No").partition("X_Value")[0])
