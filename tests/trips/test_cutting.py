"""Where a track is cut, and the status of each trip."""

import numpy as np
import pytest

from tests.trips.gps import START, chain, drive, match, noisy, stand


def routes(conn, fixes):
    return [(trip["status"], trip["via"]) for trip in match(conn, fixes)]


@pytest.mark.parametrize("noise", [0, 5, 18])
def test_a_long_stop_ends_a_trip_and_belongs_to_neither(sandbox, noise):
    out, back = drive("1bc2"), drive("2cb1")
    waits = [noisy(stand(place, 900), noise, seed) for seed, place in enumerate("121")]
    trips = match(sandbox, chain(waits[0], out, waits[1], back, waits[2]))
    assert [(trip["part"], trip["status"], trip["via"]) for trip in trips] == [
        (1, "matched", "bc"),
        (2, "matched", "cb"),
    ]
    assert [trip["duration_s"] for trip in trips] == pytest.approx([260, 260], abs=40)
    assert trips[0]["started_at"].timestamp() == pytest.approx(START + 900, abs=30)


def test_a_short_stop_does_not(sandbox):
    assert routes(sandbox, chain(drive("1bc3"), stand("3", 240), drive("3gf"))) == [("matched", "bcg")]


def test_a_silence_ends_a_trip(sandbox):
    parts = drive("1bc3", speed=3), drive("3gfe")
    assert routes(sandbox, chain(*parts, pause=600)) == [("matched", "bc"), ("matched", "gf")]
    assert routes(sandbox, chain(*parts, pause=120)) == [("matched", "bcgf")]


@pytest.mark.parametrize("minutes", [2, 5, 6, 10])
def test_a_fix_every_few_minutes_is_still_one_trip(sandbox, minutes):
    trip = drive("1bcdhgfe", every=60 * minutes, speed=4 / minutes)
    assert routes(sandbox, trip) == [("matched", "bcdhgf")]
    assert routes(sandbox, chain(trip, trip, pause=7200)) == [("matched", "bcdhgf")] * 2


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("rows", [[0], [20], [20, 21], [10, 30], [-1]])
def test_jumps_are_dropped(sandbox, rows, timed):
    fixes = drive("1bc2")
    fixes[rows, 1] += 0.02
    [trip] = match(sandbox, fixes if timed else fixes[:, :2])
    assert (trip["status"], trip["via"]) == ("matched", "bc")
    assert trip["length_m"] == pytest.approx(1300, abs=30)


def test_a_position_that_sticks_and_then_leaps_does_not_break_the_trip(sandbox):
    fixes = drive("1bcdhgfe")
    fixes[15:45, :2] = fixes[14, :2]
    assert routes(sandbox, fixes) == [("matched", "bcdhgf")]


@pytest.mark.parametrize(
    ("fixes", "status"),
    [
        (drive("1b", speed=1), "too_short"),
        (drive("1bc2", speed=7.5), "too_brief"),
        (drive("1bc2", speed=7), "matched"),
        (drive("1bc2", speed=20)[:, :2], "matched"),
        (drive("ab", speed=2, every=1)[:245], "too_short"),
        (drive("abc", speed=2, every=1)[:256], "matched"),
        (drive("1bc2") + np.array([1, 0, 0]), "off_map"),
        (drive("gh4j"), "off_map"),
        (chain(drive("1bc2"), drive("jk"), pause=200), "unmatched"),
        (drive("1bc2")[[0, 0]], "too_few_fixes"),
        (noisy(stand("3", 3600), 12), "too_short"),
    ],
)
def test_statuses(sandbox, fixes, status):
    assert [trip["status"] for trip in match(sandbox, fixes)] == [status]
