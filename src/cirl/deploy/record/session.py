"""Leading a session: warm-up, and then ambient air, sample and recovery for each take."""

from collections import deque
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from cirl.deploy.record import signals
from cirl.deploy.record.board import Board, Reading
from cirl.deploy.record.folder import TakeFolder
from cirl.deploy.record.plan import Plan, Take
from cirl.recordings.recordings import some

Phase = Literal["warm-up", "ambient", "ready", "sample", "recovery", "done"]
Key = Literal["go", "redo", "skip", "quit"]
_LEAST_WINDOW, _LOOKS_A_WINDOW = 10, 10


class Session:
    """Moves on as readings and keys come. `announce` hears of each new phase, and `round_over` of each round."""

    def __init__(
        self,
        plan: Plan,
        board: Board,
        folder: TakeFolder,
        tell: Callable[[str], None],
        announce: Callable[[dict[str, Any]], None],
        round_over: Callable[[], None],
    ) -> None:
        self.plan, self.durations = plan, plan.durations(board, folder)
        self.waiting = deque(plan.order())
        """The takes still to record, the current one first."""
        self._board, self._folder, self._tell, self._announce, self._round_over = (
            board,
            folder,
            tell,
            announce,
            round_over,
        )
        self._window = max(self.durations.baseline, _LEAST_WINDOW)
        self._recent = deque[Reading](maxlen=self._window)
        self._take: list[Reading] = []
        self._last_saved: Take | None = None
        self._enter("warm-up")

    @property
    def total(self) -> int | None:
        """The rows that this phase lasts, where that is known."""
        baseline, length, warm_up, recovery = self.durations
        return {"warm-up": warm_up, "ambient": baseline, "sample": length - baseline, "recovery": recovery}.get(
            self.phase
        )

    def feed(self, reading: Reading) -> None:
        if reading.follows_break:
            self.interrupt("The board restarted or paused")
        self._recent.append(reading)
        self.elapsed += 1
        if self.phase == "sample":
            self._take.append(reading)
        if self.total is not None:
            self._move_on_if_due()
        elif self.phase in ("warm-up", "recovery") and self._is_ready():
            self._advance()

    def press(self, key: Key) -> None:
        if key == "quit":
            self._enter("done")
        elif key == "go" and self.phase in ("warm-up", "ready", "recovery"):
            self._advance()
        elif key == "redo" and self.phase == "sample":
            self._enter("recovery")
        elif key == "redo" and self._last_saved:
            self._folder.discard_last()
            self._tell(f"The last take of {self._last_saved.label} was set aside, and will be recorded again.")
            self.waiting.appendleft(self._last_saved)
            self._last_saved = None
        elif key == "skip" and self.phase in ("ambient", "ready", "sample"):
            self._tell(f"Skipped {self.waiting[0].label}.")
            self._next_take("recovery" if self.phase == "sample" else "ambient")

    def interrupt(self, cause: str) -> None:
        """No take may join rows from before and after. A board that lost its power must also warm up again."""
        if self._recent and self.phase != "done":
            lost = f" The take of {self.waiting[0].label} will be recorded again." * (self.phase == "sample")
            self._tell(f"{cause}.{lost}")
            self._recent.clear()
            self._enter("warm-up")

    def _enter(self, phase: Phase) -> None:
        self.phase: Phase = phase if self.waiting or (phase == "recovery" and self.plan.prompt) else "done"
        self.elapsed = 0
        event: dict[str, Any] = {"phase": self.phase}
        if self.phase in ("ambient", "ready", "sample"):
            event |= self.waiting[0]._asdict()
        self._announce(event)
        self._move_on_if_due()

    def _move_on_if_due(self) -> None:
        if self.total is not None and self.elapsed >= self.total:
            if self.phase == "recovery" and self.elapsed and (slow := self._unrecovered()):
                self._tell(f"{some(slow, 4)} had not recovered from the last sample. Give a longer --recovery.")
            self._advance()

    def _advance(self) -> None:
        if self.phase in ("warm-up", "recovery"):
            self._enter("ambient")
        elif self.phase == "ambient" and self.plan.prompt:
            self._enter("ready")
        elif self.phase in ("ambient", "ready"):
            self._take = list(self._recent)[len(self._recent) - self.durations.baseline :]
            self._enter("sample")
        else:
            file = self._folder.save(self._board, self.waiting[0].label, self._take, self.durations.baseline)
            self._tell(f"Saved {file}.")
            self._last_saved = self.waiting[0]
            self._next_take("recovery")

    def _next_take(self, phase: Phase) -> None:
        finished = self.waiting.popleft()
        self._enter(phase)
        if self._folder.saved and (not self.waiting or self.waiting[0].round != finished.round):
            self._round_over()

    def _is_ready(self) -> bool:
        if self.elapsed < self._window or self.elapsed % (self._window // _LOOKS_A_WINDOW):
            return False
        if self.phase == "recovery" and self.durations.baseline > 2 and len(self._take) > self.durations.baseline:
            return not self._unrecovered()
        return signals.is_steady(self._sensors(self._recent))

    def _unrecovered(self) -> list[str]:
        baseline = self.durations.baseline
        if baseline <= 2 or len(self._take) <= baseline:  # no ambient level to come back to
            return []
        take, recent = self._sensors(self._take), self._sensors(self._recent)
        return np.array(self._board.sensors)[signals.unrecovered(take[:baseline], take[baseline:], recent)].tolist()

    def _sensors(self, readings: deque[Reading] | list[Reading]) -> np.ndarray:
        return np.array([reading.values[: len(self._board.sensors)] for reading in readings])
