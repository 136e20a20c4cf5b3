import io
import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from cirl.cli import main

pty = pytest.importorskip("pty")
LEVELS = {"air": 100, "[red]coffee": 130}


def rows(label, count, seed):
    values = np.random.default_rng(seed).normal(LEVELS[label], 2, (count, 3))
    return "".join(f"{a:.2f},{b:.2f},{c:.2f}\r\n" for a, b, c in values)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watch")
    for seed in range(8):
        label = list(LEVELS)[seed % 2]
        (folder / "data" / label).mkdir(parents=True, exist_ok=True)
        (folder / "data" / label / f"{seed}.csv").write_text("MQ2,MQ3,MQ7\n" + rows(label, 100, seed))
    assert main(["train", str(folder / "data"), "--window", "10", "--out", str(folder / "nose.cirl")]) == 0
    return str(folder / "nose.cirl")


@contextmanager
def watching(*arguments, **streams):
    command = [sys.executable, "-c", "import sys, cirl.cli; sys.exit(cirl.cli.main())", "watch", *arguments]
    with subprocess.Popen(command, bufsize=0, env=os.environ | {"TERM": "xterm"}, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def until(descriptor, text):
    """What comes, up to and including `text`."""
    seen = b""
    while not seen.endswith(text.encode()):
        assert select.select([descriptor], [], [], 120)[0], seen
        byte = os.read(descriptor, 1)
        assert byte, seen
        seen += byte
    return seen.decode()


def test_a_file_and_a_pipe_give_the_answers_of_predict(model, tmp_path, capsys, monkeypatch):
    text = "MQ2,MQ3,MQ7\n" + rows("air", 20, 20) + "oops\n" + rows("[red]coffee", 20, 21) + "130,0,130\n" * 13
    (file := tmp_path / "log.csv").write_text(text)
    assert main(["predict", model, str(file)]) == 0
    expected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = expected.drop(columns=["recording", "label", "group", "time"])
    assert expected["prediction"].tolist() == ["air", "air", "[red]coffee", "[red]coffee", "unknown"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode()))))
    for source in (str(file), "-"):
        assert main(["watch", model, source]) == 0
        printed = capsys.readouterr()
        found = pd.DataFrame(map(json.loads, printed.out.splitlines()))
        pd.testing.assert_frame_equal(found[expected.columns], expected)
        assert "The last 3 steps" in printed.err


def test_a_serial_port_that_is_unplugged_and_plugged_in_again(model, tmp_path):
    port = tmp_path / "ttyUSB0"

    def plug_in():
        board, device = pty.openpty()
        port.symlink_to(os.ttyname(device))
        os.close(device)
        return board

    board = plug_in()
    with watching(model, str(port), "--baud", "9600", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        answers, messages = process.stdout.fileno(), process.stderr.fileno()
        until(messages, "9600 baud")
        os.write(board, b"\xff\xfe\x00boot\r\nMQ2,MQ3,MQ7\r\n" + rows("air", 15, 30).encode())
        assert json.loads(until(answers, "\n"))["prediction"] == "air"
        port.unlink()
        os.close(board)
        until(messages, "unplugged")

        board = plug_in()
        until(messages, "9600 baud")
        os.write(board, rows("[red]coffee", 10, 31).encode())
        assert json.loads(until(answers, "\n"))["prediction"] == "[red]coffee"
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
        assert b"Traceback" not in process.stderr.read()
    os.close(board)


def test_a_terminal_gets_a_live_display(model):
    screen, device = pty.openpty()
    with watching(model, "-", stdin=subprocess.PIPE, stdout=device, stderr=device) as process:
        os.close(device)
        process.stdin.write(rows("[red]coffee", 14, 31).encode())
        shown = until(screen, "Step 4 of 10")
        assert "[red]coffee  (ok)" in shown
        assert "%" in shown
        assert "{" not in shown
        process.stdin.close()
        until(screen, "too few")
        assert process.wait(120) == 0
    os.close(screen)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing", "no such file or serial port"),
        (os.devnull, "cannot be opened as a serial port"),
        ("narrow.csv", "a row needs 3 cells"),
    ],
)
def test_a_wrong_source_gets_one_message(model, source, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "narrow.csv").write_text("1,2\n" * 30)
    assert main(["watch", model, source]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
