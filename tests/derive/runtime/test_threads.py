import multiprocessing
import os
import subprocess
import sys
import threading

import pytest

from derive.runtime import threads


@pytest.fixture
def settings(monkeypatch):
    for name in threads._SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)
    threads.thread_count.cache_clear()
    yield monkeypatch.setenv
    threads.thread_count.cache_clear()


@pytest.mark.parametrize("text, count", [("", 8), ("3", 3), ("2,4", 2), ("0", 8), ("many", 8), ("64", 8)])
def test_the_usual_setting_limits_the_threads(settings, text, count):
    settings("OMP_NUM_THREADS", text)
    assert threads.thread_count() == count


def test_one_thread_means_the_calling_one(settings):
    settings("NUMBA_NUM_THREADS", "1")
    assert threads.spread(lambda start, stop: threading.get_ident(), 100, 100) == [threading.get_ident()]


def test_the_shares_cover_the_rows_in_order(settings):
    assert [row for share in threads.spread(range, 10, 3) for row in share] == list(range(10))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_spread_work(settings):
    threads.spread(range, 4, 2)
    child = multiprocessing.get_context("fork").Process(
        target=threads.spread, args=(range, 4, 2), daemon=True
    )
    child.start()
    child.join(20)
    assert child.exitcode == 0


@pytest.mark.parametrize("before", ["", "work()"])
def test_work_goes_on_after_the_main_thread_has_ended(before):
    program = (
        "import threading\n"
        "from derive.runtime import threads\n"
        "threads.thread_count = lambda: 2\n"
        "work = lambda: print(threads.spread(lambda start, stop: stop - start, 4, 2))\n"
        f"{before}\n"
        "threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stderr, done.stdout.count("[2, 2]")) == ("", 1 + bool(before))
