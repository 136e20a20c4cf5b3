"""Which recordings the rows so far complete, and which rows are still needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cirl.deploy.live.buffer import RowBuffer, Segment
from cirl.deploy.onsets import OnsetDetector
from cirl.model.data.inputs import as_traces, padded
from cirl.model.inference.pipeline import InferencePipeline
from cirl.recordings.settings import ReadingSettings

LEAST_SHARE = 0.75
"""The share of a recording that is still answered for, where a reset cuts it short."""
_WINDOWS_AT_ONCE = 16


@dataclass
class _Progress:
    """How far the open piece has been dealt with: up to `offset` steps past the row on this line."""

    line: int
    offset: float = 0.0
    answered: bool = False
    skipped: float = 0.0
    """How many of its steps have been skipped."""
    skipping: bool = False
    """Whether any have been since its last recording."""
    exposed: bool = False
    """Whether the phase column has shown its exposure."""
    opening: Segment | None = None
    """Its first steps, kept in case the signal never shows an exposure."""
    memory: np.ndarray | None = None
    """What the onset detector keeps of its last recording."""


@dataclass
class _Piece:
    """Rows that no recording crosses the ends of. It is `closed` once no more can join it."""

    buffer: RowBuffer
    first: int
    stop: int
    closed: bool
    origin: float
    progress: _Progress

    @property
    def steps(self) -> int:
        """Those from the origin on."""
        return self.buffer.steps_from(self.origin, self.stop, self.closed)

    def skip(self, steps: float) -> None:
        if steps > 0:
            self.origin += steps
            self.progress.skipped += steps
            self.progress.skipping = True

    def segment(self, steps: int) -> Segment:
        return Segment(self.buffer, self.first, self.stop, self.origin, steps)

    def take(self, steps: int) -> Segment:
        segment = self.segment(steps)
        self.origin, self.progress.answered, self.progress.skipping = self.origin + steps, True, False
        return segment


class Segmenter:
    def __init__(self, pipeline: InferencePipeline, settings: ReadingSettings, tell: Callable[[str], None]) -> None:
        self._steps, self._baseline, self._settings, self._tell = pipeline.steps, pipeline.baseline, settings, tell
        self._onsets = OnsetDetector(pipeline) if pipeline.baseline else None
        self._progress: _Progress | None = None
        self.needed_from = 0
        """The first line that may yet be part of a recording."""
        self.state = "Waiting for rows"

    def segments(self, buffer: RowBuffer, broken: bool) -> list[Segment]:
        """The new recordings. A stream that has ended because it is `broken` did not finish its last one."""
        lines, found = np.array([row.line for row in buffer.rows]), list[Segment]()
        for first, stop in buffer.pieces():
            if lines[stop - 1] < self.needed_from:
                continue
            progress = self._progress or _Progress(max(lines[first], self.needed_from))
            anchor = max(first, int(np.searchsorted(lines, progress.line)))
            # One odd row may be a slip in a label, so a piece ends only when two follow it.
            closed = buffer.ended or stop < len(lines) - 1
            piece = _Piece(buffer, first, stop, closed, buffer.position[anchor] + progress.offset, progress)
            found += self._segments_in(piece)
            if not piece.closed:
                anchor = buffer.row_at(piece.origin, first, stop)
                progress.line, progress.offset = lines[anchor], piece.origin - buffer.position[anchor]
                self._progress, self.needed_from = progress, lines[anchor]
                break
            if not progress.answered and (progress.exposed or not progress.skipped):
                found += self._as_a_file(piece, broken and stop == len(lines))
            elif not progress.answered and progress.opening and not broken:
                found.append(progress.opening)
            self._progress, self.needed_from = None, lines[stop - 1] + 1
        return found

    def _segments_in(self, piece: _Piece) -> Iterator[Segment]:
        buffer = piece.buffer
        window = buffer.series.steps_in("window", self._settings.window, "the stream")
        if buffer.roles.phase and not self._align(piece):
            return
        if window:
            yield from self._windows(piece, window)
        elif buffer.roles.phase or buffer.roles.recording or self._settings.marker:
            yield from self._first_recording(piece)
        else:
            yield from self._by_onset(piece, self._onsets) if self._onsets else self._windows(piece, self._steps)

    def _windows(self, piece: _Piece, size: int) -> Iterator[Segment]:
        while piece.steps >= size:
            yield piece.take(size)
        self._show_progress(piece.steps, size)
        if piece.closed and piece.progress.answered and piece.steps > 0 and piece.stop in piece.buffer.series.stops:
            self._tell(f"The last {piece.steps} steps are too few for another window of {size}, and were left out.")

    def _align(self, piece: _Piece) -> bool:
        """Once the phase column shows the exposure, put the origin a baseline before it."""
        buffer, progress = piece.buffer, piece.progress
        ambient = buffer.ambient[piece.first : piece.stop]
        if not progress.exposed and ambient[0] and not ambient.all():
            onset = buffer.position[piece.first + ambient.sum()]
            piece.origin, progress.exposed = onset - self._baseline if self._baseline else piece.origin, True
        elif not progress.exposed:
            self.state = "Waiting for an exposure"
            if self._baseline and piece.steps > 2 * self._steps:
                piece.skip(piece.steps - self._baseline - 2)
        return progress.exposed

    def _first_recording(self, piece: _Piece) -> Iterator[Segment]:
        buffer, progress = piece.buffer, piece.progress
        if progress.exposed and piece.closed and not progress.answered and self._settings.learned.get("recovery"):
            end = int(buffer.series.stops[buffer.series.holding(np.array(piece.first))])
            end = piece.stop + int(np.r_[buffer.ambient[piece.stop : end], False].argmin())
            if piece.stop < end:
                over = buffer.ended or end < len(buffer.rows) - 1
                steps = buffer.steps_from(piece.origin, end, over)
                piece.closed = over or steps >= self._steps
                self._show_progress(steps, self._steps)
                if piece.closed:
                    yield piece.take(self._steps)._replace(stop=end)
                return
        self._show_progress(piece.steps, self._steps)
        if not progress.answered and piece.steps >= self._steps:
            yield piece.take(self._steps)
        if progress.answered:
            piece.skip(piece.steps - 1)
            self.state = "Waiting for the next recording"

    def _by_onset(self, piece: _Piece, detector: OnsetDetector) -> Iterator[Segment]:
        """As `cirl_push` does in C. Only here is a window that is not yet full also looked at."""
        progress, self.state = piece.progress, "Waiting for an exposure"
        for window in self._windows_ahead(piece):
            left = min(piece.steps, self._steps)
            memory = detector.no_memory if progress.memory is None else progress.memory
            found = detector(window, memory, np.array([[not progress.skipping]]))
            skip = int(found.skip.item())
            # A piece this short may be one recording, to be read from its start as a file is.
            as_a_file = not progress.answered and progress.skipped + left < 2 * self._steps
            if left < self._steps and (not piece.closed or as_a_file or not found.exposure.item()):
                if found.exposure.item():
                    self._show_progress(left - skip, self._steps)
                return
            if skip:
                progress.opening = progress.opening or piece.segment(self._steps)
                piece.skip(skip)
            elif left >= LEAST_SHARE * self._steps:
                progress.memory = found.memory
                yield piece.take(self._steps)
            else:
                piece.skip(left)
                progress.opening = None
                self._tell(f"An exposure was cut off after {left} of {self._steps} steps, and was left out.")

    def _windows_ahead(self, piece: _Piece) -> Iterator[np.ndarray]:
        """The model's length from the origin, wherever that has moved to, padded with NaN."""
        while piece.steps > 0:
            start, held = piece.origin, min(piece.steps, _WINDOWS_AT_ONCE * self._steps)
            values, last = piece.buffer.values(piece.segment(held)), held == piece.steps
            while (offset := round(piece.origin - start)) + (1 if last else self._steps) <= held:
                yield padded(as_traces([values[:, offset : offset + self._steps]]), self._steps)

    def _as_a_file(self, piece: _Piece, broken: bool) -> Iterator[Segment]:
        """A piece too short for a whole recording is answered as a short file is, unless an accident ended it."""
        buffer, series = piece.buffer, piece.buffer.series
        whole = piece.first in series.starts and piece.stop in series.stops
        alone = piece.first == 0 and piece.stop == len(buffer.rows)
        if (self._settings.window and not alone) or (buffer.roles.phase and not (piece.progress.exposed or whole)):
            return
        meant = alone or not whole or buffer.rows[piece.first].marked or buffer.roles.recording
        if piece.steps >= self._steps or (not broken and (meant or piece.steps >= LEAST_SHARE * self._steps)):
            yield piece.take(self._steps)
        else:
            line = buffer.rows[piece.first].line
            self._tell(f"The rows from line {line} stop after {piece.steps} of {self._steps} steps, and were left out.")

    def _show_progress(self, steps: int, size: int) -> None:
        self.state = f"Step {min(max(steps, 0), size)} of {size}"
