from cirl.recordings import read

ROWS = "1;10.0 1:5.5 2:-2e1 4:7\n2;50.0 1:6.5 2:3 3:1.5 # a note\n1;20.0 1:7.5 2:4 4:8\n"


def test_each_row_is_a_recording_with_a_label_and_a_dose(write):
    recordings = read(file := write("batch1.dat", ROWS))
    assert [x[:, 0].tolist() for x in recordings.X] == [[5.5, -20, 0, 7], [6.5, 3, 1.5, 0], [7.5, 4, 0, 8]]
    assert list(recordings.y) == ["1", "2", "1"]
    assert list(read(file, label="dose", regression=True).y) == [10, 50, 20]
    new = read(write("new.dat", "1 1:2 2:3\n"), **recordings.reading, predicting=True)
    assert new.X[0][:, 0].tolist() == [2, 3, 0, 0]


def test_a_batch_can_be_the_group(write, tmp_path):
    for number in "12":
        write(f"batch{number}.dat", ROWS.replace("5.5", number))
    assert [group[-5] for group in read(tmp_path, group="file").groups] == list("111222")
