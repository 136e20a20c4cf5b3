"""The `cirl` command."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING

from cirl.errors import CirlError, CirlWarning

if TYPE_CHECKING:
    from cyclopts import App

# Each is the function of its name in the module of its name, imported only when it runs.
_COMMANDS = {
    "demo": "Simulate recordings, then evaluate, train and write the report.",
    "record": "Check a board's wiring, and record labelled takes from it.",
    "inspect": "Show how the files are read, and what is wrong with them.",
    "evaluate": "Score a model, and report whether to believe the score.",
    "train": "Fit a model to labelled recordings.",
    "predict": "Answer for new recordings.",
    "score": "Test a saved model on new labelled recordings, and write the report.",
    "tune": "Search for the model's best settings.",
    "reproduce": "Run the paper's study, and write its tables and training curves.",
    "export": "Write a model as ONNX, C or an Arduino library.",
    "watch": "Answer live, from a serial port or standard input.",
    "adapt": "Update a model from a few new recordings.",
    "simulate": "Write simulated recordings of one of the paper's experiments.",
}


def launch() -> int:
    """The installed command. Collecting garbage among the libraries' objects would take a quarter of a short run."""
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def _run(arguments: Sequence[str] | None) -> int:
    # Imported here, so that Ctrl-C in the first moments shows no traceback either.
    from cyclopts import CycloptsError

    from cirl.cli.console import say

    if sys.stdout is None:
        say("Error: standard output is closed.", "red")
        return 2
    _cache_compiled_programs()
    if isinstance(sys.stdout, TextIOWrapper):  # a label may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", CirlWarning)
            # A full or read-only cache costs time and nothing else.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
            warnings.showwarning = lambda message, *where, **more: say(f"Warning: {message}", "yellow")
            _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (CirlError, CycloptsError) as error:
        say(f"Error: {error}", "red")
        return 2
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.", "red")
        return 2
    except MemoryError:
        say("Error: out of memory. Use fewer recordings, or shorten them with --length or --step.", "red")
        return 2
    return 0


def _app() -> "App":
    from importlib.metadata import version

    from cyclopts import App, Parameter

    from cirl.cli.console import console

    app = App(
        name="cirl",
        help="Humidity-proof models for electronic noses.",
        version=lambda: version("cirl"),
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        error_console=console,
        result_action="return_none",
        suppress_keyboard_interrupt=False,
    )
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"cirl.cli.{name}:{name}", name=name, help=summary, sort_key=position)
    return app


def _cache_compiled_programs() -> None:
    """JAX reads these as it is imported, and worker processes inherit them."""
    with suppress(OSError, RuntimeError):  # no home or a read-only one: compile each time
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cirl" / "jax"
        folder.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
