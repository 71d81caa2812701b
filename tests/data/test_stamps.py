"""Stamps move only where the signals show rounding, and clean tables become recordings unchanged."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pycc_widgets as pw
from pycc_widgets.data import Recording, as_recordings, notices, read_bytes
from pycc_widgets.errors import DataError


def rounded(rate, style, noise=0.0, rows=2000):
    exact = np.arange(rows) / rate
    x = np.sin(np.arange(rows) / 6) + noise * np.random.default_rng(0).normal(size=rows)
    return exact, pd.DataFrame({"t": [float(format(time, style)) for time in exact], "x": x})


@pytest.mark.parametrize("rate", [7, 30, 60, 128, 610.35])
@pytest.mark.parametrize("style", [".2f", ".3f", ".2e"])
def test_rounded_stamps_are_restored_where_a_signal_shows_it(rate, style):
    recording = Recording(rounded(rate, style)[1])
    np.testing.assert_allclose(np.diff(recording.times), 1 / rate, rtol=1e-3)
    assert "even grid" in recording.notes[0] and "rows 1 to 1999" in recording.notes[0]
    assert notices(recording, ["x"]) == ()


def test_rounded_stamps_are_restored_on_both_sides_of_a_gap():
    exact, table = rounded(30, ".2f", rows=900)
    kept = np.delete(np.arange(900), slice(400, 450))
    np.testing.assert_allclose(Recording(table.iloc[kept]).times, exact[kept], atol=1e-4)


def test_the_move_can_be_turned_off_at_any_stage():
    table = rounded(30, ".1f", noise=0.002)[1]
    moved = Recording(table).crop(0, 20).compute("y", "2*x")
    assert np.diff(moved.times).min() > 0.03
    for exact in (Recording(table, stamps="exact"), moved.replace(stamps="exact")):
        assert exact.times.tolist() == table.t[: len(exact)].tolist()
        assert not any("even grid" in note for note in exact.notes)
        for again in (
            eval(exact.recipe.code(), {"pw": pw, "table": table}),
            Recording.from_parts(*exact.parts()),
        ):
            assert (again.stamps, again.times.tolist()) == ("exact", exact.times.tolist())
    with pytest.raises(DataError, match="'auto', 'exact', 'rounded'"):
        Recording(table, stamps="even")


def test_where_noise_hides_the_rounding_it_takes_one_click():
    exact, table = rounded(30, ".2f", noise=0.1)
    recording = Recording(table)
    assert (recording.times.tolist(), recording.notes) == (table.t.tolist(), ())
    (notice,) = notices(recording, ["x"])
    np.testing.assert_allclose(notice.apply()[0].times, exact, atol=1e-4)


def test_a_schedule_that_the_signal_confirms_raises_no_notice():
    days = np.cumsum([0] + [3, 4] * 30)
    assert notices(Recording(pd.DataFrame({"t": days, "x": np.exp(-days / 40)})), ["x"]) == ()


def test_stamps_that_no_even_clock_rounds_to_stay_with_a_note():
    recording = Recording(pd.DataFrame({"t": [0, 0.25, 1, 4, 24]}), stamps="rounded")
    assert recording.times.tolist() == [0, 0.25, 1, 4, 24] and "rate=" in recording.notes[0]


def test_stored_times_are_not_judged_again():
    frame, _, stored = Recording(rounded(30, ".2f", noise=0.1)[1]).parts()
    del stored["stamps"]
    assert Recording.from_parts(frame, times := np.arange(2000) / 30, stored).times.tolist() == times.tolist()


def test_a_step_keeps_its_order_in_a_file_that_runs_newest_first():
    recording = Recording(pd.DataFrame({"t": [2, 1, 1, 0], "u": [5, 5, 0, 0]}))
    assert recording.values("u").tolist() == [0, 0, 5, 5]


SCHEDULES = {
    "even": lambda n, rng: np.arange(n),
    "three days a week": lambda n, rng: np.cumsum(np.resize([2, 2, 3], n)),
    "twice a week": lambda n, rng: np.cumsum(np.resize([3, 4], n)),
    "all but every tenth": lambda n, rng: np.cumsum(np.resize([1] * 8 + [2], n)),
    "months": lambda n, rng: (np.datetime64("2001-01") + np.arange(n)).astype("M8[D]").astype(int),
    "years": lambda n, rng: (np.datetime64("1971") + np.arange(n)).astype("M8[D]").astype(int),
    "two rows at each step": lambda n, rng: np.cumsum(np.resize([0] + [1] * rng.integers(1, 12), n)),
    "replicates": lambda n, rng: np.arange(n) // rng.integers(2, 8),
    "sparse": lambda n, rng: np.geomspace(0.25, 96, n).round(2),
    "random": lambda n, rng: np.cumsum(rng.integers(1, 9, n)),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(4, 300),
    unit=st.sampled_from([1e-9, 0.1, 1, 24, 3600]),
    scale=st.floats(-12, 12).map(lambda power: 10**power),
    noise=st.sampled_from([0, 1e-3, 0.3]),
)
def test_clean_tables_become_recordings_unchanged(schedule, seed, rows, unit, scale, noise):
    rng = np.random.default_rng(seed)
    times = SCHEDULES[schedule](rows, rng).astype(float)
    phase = (times - times[0]) / np.ptp(times).clip(1)
    repeats = np.diff(times, prepend=-1) == 0
    switches = np.cumsum(repeats & ~np.roll(repeats, 1)) + (phase > 0.5)
    signals = {
        "swing": np.sin(rng.uniform(1, rows) * phase),
        "decay": np.exp(-5 * phase),
        "square": switches % 2,
        "stairs": switches,
        "pulses": rng.random(rows) < 0.05,
    }
    table = pd.DataFrame({"t": unit * times, "sample": np.arange(rows, dtype=float)})
    for name in rng.choice(list(signals), rng.integers(1, 4), replace=False):
        table[str(name)] = scale * (signals[name] + noise * rng.normal(size=rows))
    for source in (table, read_bytes(table.to_csv(index=False).encode(), "run.csv")):
        (run,) = as_recordings(source)
        pd.testing.assert_frame_equal(run.frame, table, check_exact=True)
        assert (run.times.tolist(), run.notes) == (table.t.tolist(), ())
