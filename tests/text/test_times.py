import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.text.times import age, format_time, parse_time

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@seeded
@given(st.datetimes(timezones=st.just(datetime.UTC)))
def test_the_calendar_agrees_with_datetime(moment):
    us = (moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)) // datetime.timedelta(microseconds=1)
    assert format_time(us) == moment.isoformat(timespec="microseconds")
    assert parse_time(moment.isoformat()) == us


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-03-22T17:40:00Z", "2026-03-22T19:40:00+02:00", "2026-03-22 17:40", "2026-03-22t12:40:00-0500"),
        *("2026/3/22 17:40:00 UTC", "22.03.2026 17:40", "22/03/2026 17:40", "3/22/26 5:40 PM", "20260322T174000Z"),
        *("March 22nd, 2026 at 5:40pm", "22-Mar-2026 18:40 CET", "Sun, 22 Mar 2026 17:40:00 GMT", "1774201200"),
        *("Sun Mar 22 18:40:00 2026 +0100", "Sun Mar 22 10:40:00 PDT 2026", "2026年3月22日 17:40", "1774201200000"),
        "Sun Mar 22 2026 18:40:00 GMT+0100 (Central European Standard Time)",
        *("2026-03-22 5:40 p.m.", "2026_03_22 17:40 (UTC)", "22.03.26 12:40 EST-5", "22-Mar-26 17:40"),
    ],
)
def test_spellings_of_one_moment(typed):
    assert format_time(parse_time(typed)) == "2026-03-22T17:40:00.000000+00:00"


@pytest.mark.parametrize(
    "typed",
    [
        *(
            "",
            "soon",
            "01/02/2026",
            "22/03/26",
            "2026-02-30",
            "2026-03-22T25:00:00Z",
            "2026-03-22 1:00 IST",
            "²²²²-1-1",
        ),
        *("March 2026", "22 March", "17:40", "260302", "2026-03-22 17:40 +9900", "9" * 90, "1e400 nan"),
    ],
)
def test_unreadable_or_ambiguous_times(typed):
    assert parse_time(typed) == 0


def test_the_last_moment_has_a_successor():
    last = parse_time("9999-12-31T23:59:59.999999-23:59")
    assert parse_time(format_time(last + 1)) == last + 1


def test_age():
    ages = [age(1, 1 + seconds * 10**6) for seconds in (-500, 59, 300, 7300, 3 * 86400)]
    assert ages == ["just now", "just now", "5m ago", "2h ago", "3d ago"]
    assert age(0, 5) == ""


def test_a_leap_second_is_read():
    assert parse_time("2016-12-31T23:59:60Z") == parse_time("2017-01-01T00:00:00Z")


@seeded
@given(st.lists(st.sampled_from([*"0123456789:/.-+ T()", "2026", "Mar", "pm", "UTC", "inf", "\0"])).map("".join))
def test_any_text_gives_a_time_that_can_be_written_or_none(typed):
    moment = parse_time(typed)
    assert parse_time(format_time(moment)) == moment
