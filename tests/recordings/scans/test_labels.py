from collections import Counter

from cirl.recordings import read


def test_tag_0_is_no_class_and_a_name_loses_its_tag(board, tmp_path):
    board.write(tmp_path, board.rows([0, 1001, 1002]), {0: "Initial", 1001: "tea 1001", 1002: "rum"})
    assert Counter(read(tmp_path).y) == {"tea": 24, "rum": 24}


def test_a_name_survives_a_rollover(board, tmp_path):
    board.write(tmp_path, board.rows([1001]), {1001: "tea"})
    second = board.write(tmp_path, board.rows([1001], seed=1, start=900_000), {0: "Initial"}, number=2)
    assert set(read(second).y) == {"tea"}


def test_a_name_carries_into_a_session_that_goes_straight_on(board, tmp_path):
    board.write(tmp_path, board.rows([1001]), {1001: "tea"})
    board.write(tmp_path, board.rows([1001], seed=1, start=52_000), session="s2")
    board.write(tmp_path, board.rows([1001], seed=2, start=900_000), session="s3")
    assert Counter(read(tmp_path).y) == {"tea": 48, "1001": 24}


def test_generic_names_of_two_sessions_stay_apart(board, tmp_path):
    for seed, session in enumerate(["s1", "s2"]):
        board.write(tmp_path, board.rows([1001, 1002], seed=seed), {1001: "Specimen 1001", 1002: "tea"}, session)
    assert set(read(tmp_path).y) == {"Specimen 1001 (s1)", "Specimen 1001 (s2)", "tea"}


def test_one_tag_throughout_leaves_the_labels_to_the_folders(board, tmp_path):
    for seed, folder in enumerate(["tea", "rum"]):
        board.write(tmp_path / folder, board.rows([1], seed=seed), {1: "Button 1"}, folder)
    assert set(read(tmp_path).y) == {"tea", "rum"}
