import numpy as np
import openpyxl
import pytest

from cirl.errors import CirlError
from cirl.recordings import read


def test_a_workbook_under_another_name_with_a_sheet_a_recording(tmp_path, log, holds):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the rig"])
    for seed, title in enumerate(["tea", "coffee"]):
        sheet, table = book.create_sheet(title), log(seed=seed, time=[f"10:00:{n:02}" for n in range(12)])
        rows = table.to_numpy().tolist()
        for row in [["# above"], ["Rate", 1], [], list(table), *rows[:5], ["# inside"], *rows[5:], ["# below"]]:
            sheet.append(row)
    book.save(file := tmp_path / "RUN.XLS")
    recordings = read(tmp_path, label="sheet")
    holds(recordings, log(seed=0), log(seed=1))
    assert list(recordings.y) == ["tea", "coffee"]
    holds(read(file, sheet="Coffee"), log(seed=1))
    with pytest.raises(CirlError, match=r"no sheet 'rum'.*tea, coffee"):
        read(file, sheet="rum")


def test_a_workbook_with_a_far_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(CirlError, match="XFD1048576"):
        read(tmp_path)


def test_sheets_of_notes_and_results_are_no_recordings(tmp_path):
    values = np.random.default_rng(0).uniform(300, 1600, (12, 3)).round(2)
    sheets = {
        "Info": [["Flow", 400], ["Volume", 10], ["Purge", 30]],
        "Raw": [["S1", "S2", "S3"], *values.tolist()],
        "Normalised": [["S1", "S2", "S3"], *(values / values[0]).tolist()],
    }
    book = openpyxl.Workbook()
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    for number in range(4):
        book.save(tmp_path / f"{number}.xlsx")
    recordings = read(tmp_path)
    np.testing.assert_array_equal(recordings.X, [values.T] * 4)
    np.testing.assert_array_equal(read(tmp_path, **recordings.reading, predicting=True).X, recordings.X)
