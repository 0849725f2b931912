import os
import time
from functools import partial

import pytest

from verify.builtin import sharing

SQUARES = [partial(pow, n, 2) for n in range(8)]


@pytest.mark.parametrize("helpers", [0, 1, 2])
def test_results_come_in_the_order_of_the_jobs(helpers):
    with sharing.shared(SQUARES, helpers) as finish:
        assert finish() == [n * n for n in range(8)]


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_job_of_a_helper_that_dies_is_done_here(tmp_path):
    started = tmp_path / "started"
    script = f"""
import os
with open({str(started)!r}, "a") as marks:
    marks.write("x")
if os.getpid() != {os.getpid()}:
    os._exit(1)
"""
    with sharing.shared([partial(exec, script, {})], 1) as finish:
        wait_for(started)
        assert finish() == [None]
    assert started.read_text() == "xx"


def test_a_system_without_processes_does_the_jobs_here(monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(sharing, "ProcessPoolExecutor", refuse)
    with sharing.shared([os.getpid], 1) as finish:
        assert finish() == [os.getpid()]
