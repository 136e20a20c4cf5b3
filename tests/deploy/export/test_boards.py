"""The C on other processors, emulated or only compiled, and the sketches on a stand-in for the Arduino core."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cirl import CIRLClassifier, export_arduino, read
from cirl.cli import main
from cirl.deploy.export.c.arduino import prepare_arduino
from cirl.deploy.export.c.source import CSource
from cirl.deploy.export.traced import TracedModel
from cirl.deploy.live import Watcher
from cirl.deploy.record.plan import Plan
from cirl.recordings import read_text
from cirl.workflow import train

BOARD = Path(__file__).parent / "board"
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
BARE = ["-nostartfiles", "-Wl,--entry=start,--gc-sections"]
START = """#include "cirl_model.h"
float row[CIRL_CHANNELS];
cirl_stream stream;
cirl_result result;
const char *start(void) {
    cirl_expose(&stream);
    cirl_push(&stream, row, &result);
    return cirl_class_names[result.label];
}
int test(void) { return cirl_self_test(); }
"""


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def fitted(exposures, classes):
    X, y, humidity = exposures(max(60, 4 * classes), channels=8, steps=170, baseline=30, classes=classes)
    return CIRLClassifier(baseline=30, random_state=0).fit(X, y, confounder=humidity)


@pytest.fixture(scope="module")
def source(exposures):
    return CSource(TracedModel(fitted(exposures, 6)))


def written(source, folder):
    for name, text in (source.texts | {"start.c": START}).items():
        (folder / name).write_text(text)
    return [folder / name for name in ("cirl_model.c", "cirl_stream.c", "cirl_self_test.c", "start.c")]


def sizes(program, image):
    return map(int, subprocess.check_output([program, image], text=True).split()[6:9])


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize(("classes", "level"), [(6, "-O2"), (50, "-Os")])
def test_it_fits_a_cortex_m4_in_what_it_says(classes, level, source, exposures, build, tmp_path):
    source = source if classes == 6 else CSource(TracedModel(fitted(exposures, classes)))
    assert source.flash <= 512 * 1024
    assert source.ram <= 64 * 1024

    image, options = tmp_path / "board.elf", [*CORTEX_M4, level, "-ffunction-sections", "-fdata-sections"]
    linking = [*BARE, "--specs=nano.specs", "-fstack-usage"]
    build(*options, *linking, *written(source, tmp_path), "-o", image, compiler="arm-none-eabi-gcc")
    text, data, bss = sizes("arm-none-eabi-size", image)
    frames = [int(line.split("\t")[1]) for file in tmp_path.glob("*.su") for line in file.read_text().splitlines()]
    stack = sum(sorted(frames)[-4:]) + 256  # four of ours deep at most, and then libm
    assert 0.8 * source.flash < text + data <= source.flash
    assert 0.85 * source.ram < data + bss + stack <= source.ram
    assert not re.search(r"malloc|_sbrk|__aeabi_d", subprocess.check_output(["arm-none-eabi-nm", image], text=True))


@needs("arm-none-eabi-gcc", "qemu-system-arm")
def test_the_self_test_passes_on_an_emulated_cortex_m4_and_fails_on_a_wrong_build(source, build, tmp_path):
    def failures(*options):
        layout = "-Wl,--entry=reset,--section-start=.vectors=0,-Ttext=0x400"
        files = [*written(source, tmp_path)[:3], BOARD / "cortex_m4.c"]
        linking = ["-nostartfiles", "--specs=nano.specs", layout, "-o", tmp_path / "m4.elf"]
        build(
            *CORTEX_M4,
            "-Os",
            "-ffp-contract=fast",
            "-I",
            tmp_path,
            *options,
            *files,
            *linking,
            compiler="arm-none-eabi-gcc",
        )
        emulator = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-nic", "none", "-semihosting", "-kernel"]
        return subprocess.run([*emulator, tmp_path / "m4.elf"], stdin=subprocess.DEVNULL, timeout=120).returncode

    assert failures() == 0
    assert 0 < failures("-Dlogf=log10f") < 99


@needs("riscv64-unknown-elf-gcc")
def test_it_compiles_for_the_risc_v_of_an_esp32_c3_in_what_it_says(source, build, tmp_path):
    options = ["-march=rv32imc", "-mabi=ilp32", "-Os", "--specs=picolibc.specs", *BARE, "-Wl,--undefined=test"]
    memory = "-Wl,--defsym=__flash_size=4M,--defsym=__ram_size=400K"
    image = tmp_path / "c3.elf"
    build(*options, memory, *written(source, tmp_path), "-o", image, compiler="riscv64-unknown-elf-gcc")
    text, data, _ = sizes("riscv64-unknown-elf-size", image)
    assert source.flash < text + data <= source.flash_on_any_board


def test_a_model_that_is_too_large_for_a_board_says_so(source, tmp_path):
    done = prepare_arduino(source, tmp_path)
    assert (done.boards["Uno R4"], done.boards["ESP32-C3"]) == (False, True)


def upload(sketch, library=None):
    """Builds a sketch, and returns a function from the world's rows to what the board prints."""
    sources = [each for file in (library or BOARD).glob("src/*.c") for each in ("-x", "c", file)]
    include = ["-I", BOARD, "-I", (library or BOARD) / "src"]
    program = sketch.with_suffix(".run")
    subprocess.run(
        ["gcc", "-Wall", "-Wextra", "-Werror", *include, "-x", "c++", sketch, *sources, "-lm", "-o", program],
        check=True,
    )
    return lambda rows: subprocess.check_output(
        [program], input="\n".join(" ".join(map(str, row)) for row in rows).encode()
    )


def air(odours, seed):
    """The world for each of these in turn, at two rows a second: 20 s of air, 40 s of sample, and 60 s to recover."""
    rng, since = np.random.default_rng(seed), np.arange(240) - 39
    course = (1 - np.exp(-since.clip(0, 80) / 10)) * np.exp(-(since - 80).clip(0) / 10)
    responses = {"air": [0, 0, 0, 0], "tea": [0.3, 0.1, 0.05, 0.2], "rum": [0.1, 0.5, 0.3, 0.2]}
    rows = [np.zeros((120, 6))]
    for odour in odours:
        water = rng.uniform(0, 30)
        size = np.array(responses[odour]) * rng.lognormal(0, 0.1) + 0.003 * water
        rows.append(np.outer(course, [*(1500 * size), water, 0]))
    rows = np.vstack(rows)
    return rows + rng.normal([1500, 1400, 1600, 1500, 40, 22], [3, 3, 3, 3, 0.1, 0.02], rows.shape)


@needs("g++")
def test_names_stay_text_in_the_sketches(exposures, tmp_path):
    X, y, _ = exposures(45)
    names = ['"); exit(1); /*', "%s%n??/", "*/ 酒\\", "a\n#error b"]
    model = CIRLClassifier(baseline=10, random_state=0).fit(X, np.array(names)[y])
    model.channels_ = tuple(names)
    export_arduino(model, tmp_path)
    printed = upload(tmp_path / "examples/Nose/Nose.ino", tmp_path)(np.pad(X[1].T, ((0, 0), (0, 2)))).decode()
    assert f"ok: {names[y[1]]}, probability" in printed
    logged = upload(tmp_path / "examples/Logger/Logger.ino")([[1, 2, 3, 4, 40, 22]]).decode()
    assert all(f",{name}:{value}," in logged for value, name in enumerate(names, 1))


@needs("g++")
def test_the_sketch_of_a_quantity_reads_the_meter_and_answers_as_watch_does(tmp_path):
    def log(count, seed):
        rng = np.random.default_rng(seed)
        dose, humidity = np.repeat(rng.uniform([0, 30], [50, 70], (count, 2)), 4, axis=0).T
        sensors = 1000 + np.outer(4 * dose + 3 * humidity, [1, 2, 1, 3]) + rng.normal(0, 2, (4 * count, 4))
        climate = np.column_stack([humidity, 22 + 0 * dose]) + rng.normal(0, 0.2, (4 * count, 2))
        names = ["MQ2", "MQ3", "MQ7", "MQ135", "humidity", "temperature"]
        return pd.DataFrame(np.hstack([sensors.round(), climate]), columns=names), dose

    (seen, dose), (new, _) = log(120, 0), log(3, 1)
    model = train(read_text(seen.assign(ppm=dose).to_csv(index=False), label="ppm", regression=True, window=4))
    assert "humidity" in model.confounders_used_
    export_arduino(model, tmp_path)
    printed = upload(tmp_path / "examples/Nose/Nose.ino", tmp_path)(new.to_numpy()).decode().splitlines()[1:]
    expected = [each["prediction"] for each in Watcher(model).feed(new.to_csv(index=False).split())]
    np.testing.assert_allclose([float(line.split()[1]) for line in printed], expected, atol=0.01)


@needs("g++")
def test_the_makers_page_leads_from_a_wired_board_to_a_flashed_model(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs" / "maker.md").read_text(encoding="utf-8")
    commands = [shlex.split(line, comments=True)[1:] for line in re.findall(r"^cirl .*", page, re.MULTILINE)]
    make_logger, wiring, record, evaluate, training, watch, export = commands
    monkeypatch.chdir(tmp_path)

    def run(command, printed=b""):
        """What the board has printed stands in for its port."""
        Path("port").write_bytes(printed)
        assert main([word.replace("/dev/ttyUSB0", "port") for word in command]) == 0, command
        return capsys.readouterr()

    run(make_logger)
    logger = upload(next(tmp_path.glob("*/*.ino")))
    assert "humidity is missing" in run(wiring, logger(air([], 0) * [1, 1, 1, 1, -1, 1])).err
    for day in range(2):
        order = [take.label for take in Plan(["air", "tea", "rum"], 5, seed=day).order()]
        said = run([*record, "--no-prompt", f"--seed={day}"], logger(air(order, day))).err
    assert "Held-out sessions: 30 of 30 right" in said
    assert 39 < np.min(read("takes").confounders["humidity"][0]) < 41
    run(evaluate)
    run(training)
    later = air(["rum", "tea", "rum"], 9)
    answers = [json.loads(line) for line in run(watch, logger(later)).out.splitlines()]
    assert [each["prediction"] for each in answers] == ["rum", "tea", "rum"]

    said = run(export).out
    assert re.search("it fits: .*ESP32-C3.*\n.*Too small: .*Uno R3", said)
    library = Path(export[-1]).resolve()
    assert "name=Nose\n" in (library / "library.properties").read_text()
    assert upload(library / "examples/Logger/Logger.ino")(later) == logger(later)
    printed = upload(library / "examples/Nose/Nose.ino", library)(later).decode().splitlines()
    expected = [f"ok: {each['prediction']}, probability {each['p_' + each['prediction']]:.2f}" for each in answers]
    assert printed == ["Self-test passed.", *expected]
