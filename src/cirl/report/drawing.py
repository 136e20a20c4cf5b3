"""One look for every picture, and a figure as text that a page can hold."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

INK, MUTED, FAINT, ACCENT, WARM = "#1c2733", "#5b6877", "#c9d1da", "#1766a6", "#d9730d"
SHADES = LinearSegmentedColormap.from_list("shades", ["#f6f9fc", "#7db3dc", "#0d3d66"])
WETNESS = LinearSegmentedColormap.from_list("wetness", ["#e0a63c", "#62b3a4", "#173f8a"])
PALETTE = (ACCENT, WARM, "#1a9a78", "#c2477f", "#7559b8", "#b89b00", "#4fb3e0", "#8a5a3c", "#5b6877", "#d43d3d")
WIDTH, WIDE, HEIGHT = 4.8, 10.1, 3.0

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser sets the text, so any script shows
    "svg.hashsalt": "cirl",
    "text.parse_math": False,  # a label may hold a dollar sign
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Picture:
    """What the `picture` macro of `parts.html` shows."""

    title: str
    caption: str
    svg: str
    wide: bool = False

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@contextmanager
def style() -> Iterator[None]:
    """Draw inside this. It ignores the user's Matplotlib settings, and leaves them as they were."""
    defaults: dict[Any, Any] = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def canvas(rows: int = 1, columns: int = 1, *, width: float = WIDTH, height: float = HEIGHT, **more: Any) -> Any:
    """A figure and its axes, as `pyplot.subplots` gives them, with no window and no global state."""
    figure = Figure(figsize=(width, height))
    return figure, figure.subplots(rows, columns, **more)


def picture(figure: Figure, title: str, caption: str, legend: Sequence[tuple[str, str]] = ()) -> Picture:
    """The figure as SVG. The `legend`, of names and their colours, goes under it."""
    (width, height), room = figure.get_size_inches(), 0.0
    if legend:
        names = [short(name, 28) for name, _ in legend]
        columns = max(1, int(width / (0.4 + 0.07 * max(map(len, names)))))
        room = 0.19 * -(-len(names) // columns) + 0.08
        figure.set_figheight(height + room)
        dots = [Line2D([], [], color=colour, marker="o", linestyle="") for _, colour in legend]
        figure.legend(dots, names, loc="lower left", ncols=columns, borderaxespad=0, handletextpad=0, columnspacing=0.8)
    figure.tight_layout(pad=0.5, rect=(0, room / (height + room), 1, 1))
    figure.set_layout_engine(None)  # or saving would draw everything twice
    svg = io.StringIO()
    figure.savefig(
        svg, format="svg", dpi=170, metadata={"Date": None, "Creator": "Drawn by cirl", "Format": None, "Type": None}
    )
    text = svg.getvalue().replace("'DejaVu Sans'", "system-ui, 'Segoe UI', Helvetica, Arial")
    return Picture(title, caption, text, wide=width > 1.3 * WIDTH)


def colours(count: int) -> list[str]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [to_hex(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, count))]


def short(name: object, most: int = 18) -> str:
    """A user's text for an axis: brief, and free of what XML cannot hold."""
    text = re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def name_ticks(axes: Axes, side: str, names: Sequence[object], most: int = 60) -> None:
    """Put names along the `x` or `y` side, at 0, 1, ...; of very many, only every few."""
    at = range(0, len(names), -(-len(names) // most))
    labels = [short(names[position]) for position in at]
    size = 9 if len(labels) <= 14 else 7
    if side == "y":
        axes.set_yticks(at, labels, fontsize=size)
    else:
        crowded = len(labels) * max(map(len, labels)) > 11 * axes.figure.bbox.width / axes.figure.dpi
        axes.set_xticks(at, labels, fontsize=size, rotation=90 if crowded else 0)
    axes.tick_params(axis="y" if side == "y" else "x", length=0)
