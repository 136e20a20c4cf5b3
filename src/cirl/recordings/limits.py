"""Sizes past which input is refused. Each is well above what an instrument writes."""

from cirl.errors import CirlError

FILE_BYTES = 2**30
COLUMNS = 2048
LINES_ABOVE_HEADER = 10_000
JSON_DEPTH = 32
GRID_VALUES = 250_000_000


def check_size(name: object, size: int) -> None:
    if size > FILE_BYTES:
        raise CirlError(f"{name}: holds {size / 2**30:.1f} GiB, and the limit is 1 GiB a file. Split it.")


def check_width(name: object, columns: int) -> None:
    if columns > COLUMNS:
        raise CirlError(
            f"{name}: has {columns:,} columns, and the limit is {COLUMNS:,}. If a row is a sensor, add --sensor-rows."
        )
