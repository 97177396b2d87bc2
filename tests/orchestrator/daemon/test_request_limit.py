from scarsd.contracts.settings import Watch
from scarsd.orchestrator.daemon.request_limit import RequestLimit, next_look_s, next_try_s

WATCH = Watch()


def test_however_much_there_is_to_poll_the_requests_stay_within_the_limit():
    limit, hours = RequestLimit(900, 0), [0, 0, 0]
    for second in range(3 * 3600):
        while limit.is_open(second):
            limit.spend(8, second)
            hours[second // 3600] += 8
    assert all(890 <= sent <= 1000 for sent in hours)


def test_what_is_still_or_keeps_failing_is_tried_less_often_and_never_dropped():
    assert [next_look_s(WATCH, still, None) for still in (0, 3600, 10**7)] == [60, 180, 900]
    assert next_look_s(WATCH, 3600, 7) == 7
    assert [next_try_s(WATCH, failures) for failures in (1, 2, 3, 500)] == [60, 120, 240, 900]
