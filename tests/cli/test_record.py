import io
import json
import os
import select
import socket
import subprocess
import sys
import time
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from cirl import read
from cirl.cli import main
from cirl.deploy.live import lines_from
from cirl.deploy.live.lines import is_port
from cirl.simulation import simulate

pty, pyte = pytest.importorskip("pty"), pytest.importorskip("pyte")
COMMAND = [sys.executable, "-c", "import sys, cirl.cli; sys.exit(cirl.cli.main())", "record"]


class Bench:
    """A simulated board on one pseudo-terminal or a pipe, and the screen of `cirl record` on another."""

    def __init__(self, port, *options):
        self.data, self.rows, self.port, self.course = simulate("acetone", n=12), 0, port, []
        self.screen = pyte.HistoryScreen(100, 40)
        self.stream, (self.terminal, device) = pyte.ByteStream(self.screen), pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40", "PYTHONUTF8": "1"}
        if port:
            self.plug_in()
            rows = device
        else:
            rows, self.board = os.pipe()
        command = [*COMMAND, str(port or "-"), *map(str, options)]
        self.process = subprocess.Popen(command, stdin=rows, stdout=device, stderr=device, env=environment)
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
        os.close(self.board)

    def plug_in(self):
        self.board, device = pty.openpty()
        self.port.symlink_to(os.ttyname(device))
        os.close(device)

    def unplug(self):
        self.port.unlink()
        os.close(self.board)

    def present(self, label):
        row = list(self.data.y).index(label)
        values = self.data.X[row][:3] * (self.data.X[0][:3, :30] / self.data.X[row][:3, :30]).mean(axis=1)[:, None]
        self.course = list(np.vstack([values, self.data.confounders["humidity"][row]]).T[30:])

    def send(self, count):
        for _ in range(count):
            *films, humidity = self.course.pop(0) if self.course else [*self.data.X[0][:3, self.rows % 30], 38]
            self.rows += 1
            cells = ",".join(f"film{at}:{value:.1f}" for at, value in enumerate(films))
            os.write(self.board, f"time_s:{self.rows},{cells},MQ2:1023,humidity:{humidity:.1f}\r\n".encode())

    def wait_for(self, text, rows=0):
        """The screen once it shows `text`. So many rows are sent at each look."""
        deadline = time.monotonic() + 120
        while text not in (shown := "\n".join(self.screen.display)):
            assert time.monotonic() < deadline, shown
            self.send(rows)
            if select.select([self.terminal], [], [], 0.25)[0]:
                self.stream.feed(os.read(self.terminal, 1 << 16))
                time.sleep(0.02)
        return shown

    def press(self, key):
        os.write(self.terminal, key.encode())

    def take(self, number):
        shown = self.wait_for(f"Take {number} of 4. Press Enter as you present", 8)
        self.wait_for(f" {self.rows} rows".strip())
        label = shown.split("as you present ")[1].split(".")[0]
        self.press("\r")
        self.wait_for(f"Recording {label}.")
        self.present(label)
        return label


def test_a_session_at_a_terminal_survives_a_pulled_cable_and_ctrl_c(tmp_path):
    out = tmp_path / "takes"
    with Bench(tmp_path / "ttyUSB0", "--labels", "0uL,100uL", "--takes", 2, "--length", "30s", "--out", out) as bench:
        bench.wait_for("Listening to")
        labels = [bench.take(1)]
        bench.send(5)
        shown = bench.wait_for(" 15 s")
        assert "MQ2 is railed" in shown
        curve = next(line for line in shown.splitlines() if line.startswith("humidity"))
        assert any("\u2801" <= dot <= "\u28ff" for dot in curve)

        bench.unplug()
        bench.wait_for("will be recorded again")
        assert not list(out.rglob("*.csv"))
        bench.plug_in()
        time.sleep(0.5)
        bench.course = []
        assert bench.take(1) == labels[0]
        labels.append(bench.take(2))
        bench.wait_for("A score needs two takes", 8)
        bench.take(3)
        bench.press("\x03")
        assert bench.process.wait(120) == 130
    takes = read(out)
    assert takes.y.tolist() == labels
    for humidity in takes.confounders["humidity"]:
        assert humidity[:10].max() < 45 < humidity[-1]


def test_keys_come_from_the_terminal_while_rows_come_from_a_pipe(tmp_path):
    with Bench(None, "--labels", "0uL,100uL", "--takes", 2, "--length", "30s", "--out", tmp_path) as bench:
        bench.take(1)
        bench.wait_for("Saved", 8)
        bench.press("q")
        assert bench.process.wait(120) == 0
    assert len(list(tmp_path.rglob("*.csv"))) == 1


def piped(monkeypatch, count, header="MQ2,MQ3,MQ7,humidity", seed=0):
    values = np.random.default_rng(seed).normal([300, 700, 512, 45], [2, 2, 0, 1], (count, 4))
    text = f"{header}\n" + pd.DataFrame(values).round(1).to_csv(index=False, header=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_a_rig_with_valves_hears_of_each_phase(tmp_path, monkeypatch, capsys):
    options = ["--labels", "air, Earl Grey/2", "--takes", "2", "--baseline", "4", "--length", "12", "--no-prompt"]
    for seed in range(2):
        piped(monkeypatch, 100, seed=seed)
        assert main(["record", "-", *options, "--out", str(tmp_path)]) == 0
        printed = capsys.readouterr()
    events = [json.loads(line) for line in printed.out.splitlines()]
    assert [each["phase"] for each in events] == ["warm-up", *(["ambient", "sample", "recovery"] * 4)[:-1], "done"]
    assert "Held-out sessions" in printed.err
    takes = read(tmp_path)
    assert takes.y.tolist()[4:] == [each["label"] for each in events if each["phase"] == "sample"]
    assert (takes.baseline, len(set(takes.groups))) == (4, 2)

    piped(monkeypatch, 100, "MQ2,MQ3,MQ9,humidity")
    assert main(["record", "-", *options, "--out", str(tmp_path)]) == 2
    assert "differ in the columns MQ7, MQ9" in capsys.readouterr().err


def test_with_no_labels_it_checks_the_wiring(monkeypatch, capsys):
    piped(monkeypatch, 30)
    assert main(["record", "-"]) == 0
    assert "MQ7 is flat" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--labels a,A --no-prompt", "names one label twice"),
        ("--labels a,=b --no-prompt", "Start each label with a letter"),
        ("--labels a,b --no-prompt --step 5", "--step cannot be 5"),
        ("--labels a,b", "Add --no-prompt"),
        ("--labels a,b --no-prompt --recovery soon", "--recovery cannot be 'soon'"),
        ("--labels a,b --no-prompt --session ../up", "--session cannot be"),
        ("--labels a,b --no-prompt", "Give --length in rows"),
        ("--labels a,b --no-prompt --baseline 9 --length 9", "--length includes the --baseline"),
        ("--labels a,b --no-prompt --length 50", "ended with 10 takes still to record"),
    ],
)
def test_a_mistake_gets_one_message(options, cause, tmp_path, monkeypatch, capsys):
    piped(monkeypatch, 30)
    assert main(["record", "-", "--out", str(tmp_path), *options.split()]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_a_port_may_be_a_url():
    assert all(map(is_port, [r"\\.\COM10", "com3", "rfc2217://bench:7000"]))
    rows = [f"{at},301,1500" for at in range(3000)]
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as board:
                time.sleep(0.5)
                board.sendall("\n".join(["time,MQ2,MQ3", *rows, "3000,3"]).encode())

        Thread(target=serve).start()
        batches = lines_from(f"socket://127.0.0.1:{server.getsockname()[1]}")
        assert [line for batch in iter(batches.__next__, None) for line in batch][-3000:] == rows
