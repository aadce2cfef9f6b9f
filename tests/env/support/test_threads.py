import _thread
import gc
import itertools
import sys
import threading
import time

import pytest
from helpers import wait_until

from p13env.support.threads import Future, ThreadPool


def interrupt_at(count):
    """Raise at the `count`th place where Python could hear Ctrl-C: a call's start or its return."""
    places = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(places) == count:
            raise KeyboardInterrupt

    sys.setprofile(profile)


def test_an_interrupt_at_any_moment_hangs_nothing():
    for count in itertools.count():
        pool = ThreadPool(2)
        try:
            interrupt_at(count)
            tasks = [pool.submit(time.sleep, 0.001) for _ in range(3)]
            [task.result() for task in tasks]
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            afterwards = pool.submit(abs, -1)
            wait_until(lambda task=afterwards: task.done, 20)
        finally:
            closing = threading.Thread(target=pool.close, daemon=True)
            closing.start()
            closing.join(20)
            assert not closing.is_alive()
    assert count > 20  # more if a task has to be waited for


def test_a_tasks_error_reaches_its_caller():
    pool = ThreadPool(1)
    with pytest.raises(ZeroDivisionError):
        pool.submit(divmod, 1, 0).result()


def test_stopping_drops_the_tasks_that_have_not_begun():
    pool, begun, gate = ThreadPool(1), threading.Event(), threading.Event()
    first, second = pool.submit(lambda: begun.set() or gate.wait()), pool.submit(abs, -1)
    begun.wait()
    pool.stop()
    gate.set()
    pool.close()
    assert first.done and not second.done


def test_a_forgotten_pools_threads_end():
    pool = ThreadPool(2)
    both = threading.Barrier(2)
    tasks = [pool.submit(lambda: (both.wait(20), threading.get_ident())) for _ in range(2)]
    threads = {task.result()[1] for task in tasks}
    assert len(threads & sys._current_frames().keys()) == 2
    del pool
    gc.collect()
    wait_until(lambda: threads.isdisjoint(sys._current_frames()), 20)


def test_ctrl_c_is_heard_where_it_cannot_break_a_wait():
    """As on Windows: `interrupt_main` sets Python's flag, and wakes no lock."""
    pool, gate = ThreadPool(1), threading.Event()

    def interrupt_the_waiter():
        main = threading.main_thread().ident
        wait_until(lambda: sys._current_frames()[main].f_code is Future.wait.__code__)
        _thread.interrupt_main()
        gate.wait(20)

    with pytest.raises(KeyboardInterrupt):
        task = pool.submit(interrupt_the_waiter)
        task.wait()
    assert not task.done
    gate.set()
    pool.close()
