import itertools
import threading
import time

import numpy as np
import pytest

from orchardeye import Camera, Frame, OrchardeyeError
from orchardeye.robot.lens import Lens
from orchardeye.robot.streaming import process_in_order

CAMERA = Camera(Lens(4, 4, 10, 10, 2, 2))
PATIENCE_S = 60


def frame(**fields):
    return Frame(np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4), np.uint16), CAMERA, **fields)


def number(_, index):
    return index


def live():
    while True:
        time.sleep(0.002)
        yield frame(captured_at=time.monotonic())


def test_results_keep_their_order_though_later_frames_finish_first():
    def uneven(_, index):
        time.sleep(0.01 * (index % 3 == 0))
        return index

    results = process_in_order(uneven, [frame()] * 20, 3)
    assert [index for _, index, _ in results] == list(range(20))


def test_neighbouring_frames_overlap():
    running, overlapped = set(), threading.Event()

    def work(_, index):
        running.add(index)
        time.sleep(0.005)
        if len(running) > 1:
            overlapped.set()
        running.remove(index)

    for _ in process_in_order(work, [frame()] * 200, 2):
        if overlapped.is_set():
            break
    assert overlapped.is_set()


def test_a_result_does_not_wait_for_the_next_frame():
    answered = threading.Semaphore(0)

    def one_at_a_time():
        for _ in range(5):
            yield frame()
            assert answered.acquire(timeout=PATIENCE_S)

    assert [answered.release() for _ in process_in_order(number, one_at_a_time(), 2)] == [None] * 5


@pytest.mark.parametrize("place", ["source", "work"])
def test_an_error_comes_after_the_earlier_results(place):
    def fail_at(index, here):
        if index == 4 and here == place:
            raise OrchardeyeError("broken")
        return index

    frames = (frame(time_s=fail_at(index, "source")) for index in range(9))
    results = process_in_order(lambda _, index: fail_at(index, "work"), frames, 3)
    assert [next(results)[1] for _ in range(4)] == [0, 1, 2, 3]
    with pytest.raises(OrchardeyeError, match="broken"):
        next(results)


def test_closing_stops_the_threads_and_the_reading():
    before, counter = set(threading.enumerate()), itertools.count()
    results = process_in_order(number, (frame() for _ in counter), 3)
    assert len(list(itertools.islice(results, 10))) == 10
    results.close()
    assert set(threading.enumerate()) <= before
    assert next(counter) <= 13


def test_nothing_is_read_ahead_of_a_slow_consumer():
    results = process_in_order(number, (frame(time_s=time.monotonic()) for _ in range(9)), 2)
    for _ in range(3):
        asked = time.monotonic()
        assert next(results)[0].time_s >= asked
        time.sleep(0.05)
    results.close()


def test_a_brisk_consumer_that_pauses_gets_a_fresh_live_frame():
    results = process_in_order(number, live(), 2)
    *_, (_, last, skipped_before) = itertools.islice(results, 10)
    time.sleep(0.4)
    asked = time.monotonic()
    taken, index, skipped = next(results)
    results.close()
    assert taken.captured_at > asked - 0.1
    assert skipped - skipped_before == index - last - 1


def test_damaged_live_frames_are_skipped_but_not_for_ever():
    def work(_, index):
        if index == 5 or index > 20:
            raise OrchardeyeError("damaged")
        return index

    seen = []
    with pytest.raises(OrchardeyeError, match="damaged"):
        for _, index, _ in process_in_order(work, live(), 2):
            seen.append(index)
    assert 5 not in seen and max(seen) > 5
