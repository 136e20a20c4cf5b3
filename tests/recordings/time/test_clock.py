import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl.errors import CirlError
from cirl.recordings import read, read_text

TIMES = pd.date_range("2024-03-14 23:59:50", periods=12, freq="2s")
UNIX = (TIMES - pd.Timestamp(0)).total_seconds().to_numpy()
SPELLINGS = ["%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p"]
SPELLINGS += ["%d.%m.%Y %H.%M.%S", "%d %b %Y %H:%M:%S", "%B %d, %Y %H:%M:%S", "%d/%m/2567 %H:%M:%S", "%Y%m%d_%H-%M-%S"]
SPELLINGS += ["%Y%m%d%H%M%S", "%a %b %d %H:%M:%S %Y"]
CLOCKS = {spelling: {"time": TIMES.strftime(spelling)} for spelling in SPELLINGS} | {
    "zone": {"time": (TIMES + pd.Timedelta("2h")).strftime("%Y-%m-%d %H:%M:%S+02:00")},
    "two columns": {"time": TIMES.strftime("%H.%M.%S"), "Date": TIMES.strftime("%d/%m/%Y")},
    "unix": {"time": UNIX},
    "unix ms": {"time": UNIX.astype(int) * 1000},
    "spreadsheet": {"time": UNIX / 86400 + 25569},
    "unnamed": {"time": None, "when": TIMES},
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_dates_in_any_spelling(clock, log, holds):
    recordings = read_text(log(**CLOCKS[clock]).to_csv(index=False), group="month")
    holds(recordings, log())
    assert (recordings.step_seconds, recordings.dated, recordings.groups[0]) == (2, True, "2024-03")
    assert recordings.about["start"][0] == pytest.approx(UNIX[0], abs=0.01)


def test_a_time_of_day_runs_past_midnight(log, holds):
    recordings = read_text(log(time=TIMES.strftime("%H:%M:%S")).to_csv(index=False))
    holds(recordings, log())
    assert not recordings.problems


@pytest.mark.parametrize(("spelling", "step"), [("00:{:02}", 1), ("10:{:02}", 60), ("59:{:02}.5", 1), ("{} s", 1)])
def test_clocks_without_a_date(spelling, step, log):
    assert read_text(log(time=list(map(spelling.format, range(12)))).to_csv(index=False)).step_seconds == step


def test_no_part_of_a_split_up_clock_is_the_clock(log, holds, codes):
    seconds = np.arange(55, 67)
    recordings = read_text(log(time=None, minute=seconds // 60, second=seconds % 60).to_csv(index=False))
    holds(recordings, log())
    assert codes(recordings) == {"no-clock"}


def test_open_dates_stop_training_only_where_the_order_matters(log, codes):
    text = log(time=[f"01/02/2024 10:00:{n:02}" for n in range(12)]).to_csv(index=False)
    assert codes(read_text(text)) == {"date-order"}
    with pytest.raises(CirlError, match="--dates"):
        read_text(text, group="month")
    assert read_text(text, group="month", dates="month-first").groups[0] == "2024-01"


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_log_that_runs_into_the_next_day_settles_the_order(spelling, log):
    times = pd.date_range("2024-02-01 18:00", periods=12, freq="h").strftime(spelling)
    assert list(read_text(log(time=times).to_csv(), window=6, group="day").groups) == ["2024-02-01", "2024-02-02"]


def test_a_time_in_no_stated_unit_stops_a_span_in_seconds(log):
    text = log(time=np.arange(12) * 500).to_csv(index=False)
    with pytest.raises(CirlError, match="--time-unit"):
        read_text(text, baseline="2s")
    assert read_text(text, baseline="2s", time_unit="ms").baseline == 4


def test_spans_in_seconds_need_a_clock_or_a_step(log):
    text = log(time=None).to_csv(index=False)
    with pytest.raises(CirlError, match="no time column"):
        read_text(text, baseline="2s")
    recordings = read_text(text, baseline="2s", length="5s", step="0.5s")
    assert (recordings.baseline, recordings.X[0].shape) == (4, (2, 10))
    with pytest.raises(CirlError, match="Shorten --baseline"):
        read_text(text, baseline=12)


@given(st.lists(st.floats(0.3, 2.5), min_size=8, max_size=40))
def test_uneven_rows_land_on_the_grid(gaps):
    seconds = np.cumsum([0, *gaps])
    (x,) = read_text(pd.DataFrame({"time (s)": seconds + 50, "S1": 10 * seconds}).to_csv(), step="1s").X
    assert abs(x.shape[1] - 1 - seconds[-1]) < 0.76
    np.testing.assert_allclose(x[0], 10 * np.arange(x.shape[1]), atol=2.51)  # a quarter step at most


def test_differing_rates_share_one_grid(write, tmp_path, codes):
    for name, step in [("a/1", 1), ("a/2", 1), ("b/1", 0.25), ("b/2", 10)]:
        seconds = np.arange(0, 20.1, step)
        write(f"{name}.csv", pd.DataFrame({"time": seconds, "S1": 3 * seconds}))
    recordings = read(tmp_path)
    np.testing.assert_allclose(recordings.X, [[3 * np.arange(21)]] * 4)
    assert "other-rate" in codes(recordings)


def test_a_jittery_clock_changes_no_value(log, holds):
    holds(read_text(log(time=np.arange(12) + np.tile([0, 0.02, -0.02], 4)).to_csv(), step="1s"), log())


def test_several_rows_to_a_tick_are_spread_over_it(log, holds):
    recordings = read_text(log(30, time=(np.arange(30) + 2) // 4).to_csv(index=False))
    holds(recordings, log(30))
    assert recordings.step_seconds == 0.25


def test_short_gaps_are_closed_and_long_ones_stay(log, codes):
    table = log(60, MQ2=np.arange(60.0)).drop([10, 11, 12, *range(30, 40)])
    recordings = read_text(table.to_csv(index=False))
    np.testing.assert_allclose(recordings.X[0][0], np.where(np.arange(60) // 10 == 3, np.nan, np.arange(60)))
    assert codes(recordings) == {"gap"}


@pytest.mark.parametrize(
    "times", [[*range(100, 106), *range(6)], [0, 1, 2, 3, 9999, *range(5, 12)], [0, 1, 2, -50, *range(4, 12)]]
)
def test_a_clock_that_runs_backwards_keeps_its_rows(times, log, holds, codes):
    recordings = read_text(log(time=times).to_csv(index=False))
    holds(recordings, log())
    assert codes(recordings) == {"clock-backwards"}


def test_rows_out_of_order_are_sorted(log, holds):
    holds(read_text(log()[::-1].to_csv(index=False)), log())
    holds(read_text(log().sample(frac=1, random_state=0).to_csv(index=False)), log())


def test_a_clock_that_leaps_years_costs_no_memory(log):
    (x,) = read_text(log(time=[*range(6), *range(1_700_000_000, 1_700_000_006)]).to_csv(index=False)).X
    assert x.shape[1] < 200
    np.testing.assert_array_equal(x[0][~np.isnan(x[0])], log()["MQ2"])


def test_a_grid_too_fine_is_refused(log):
    with pytest.raises(CirlError, match="longer --step"):
        read_text(log(time=np.arange(12) * 40).to_csv(), step="1us")


@pytest.mark.parametrize(("step", "unit", "seconds"), [(20, " ms", 0.02), (500, "ms", 0.5), (100, " s", 100)])
def test_a_unit_in_the_cells_is_the_clocks(step, unit, seconds, log, holds):
    recordings = read_text(log(time=[f"{row * step}{unit}" for row in range(12)]).to_csv(index=False))
    holds(recordings, log())
    assert recordings.step_seconds == seconds
