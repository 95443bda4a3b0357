import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from harness import until
from ledger.core.solver.isolation import CHILDREN, Stopped, run, run_to_best
from ledger.core.solver.results import Answer, Limits
from ledger.errors import BadInput
from ledger.logic.files.dimacs import read_clauses

CALLER = """
import os, signal, sys
from ledger.core.solver.isolation import run
from ledger.core.solver.results import Limits
signal.signal(signal.SIGINT, signal.default_int_handler)
print(run(os.getpid, (), Limits()), flush=True)
try:
    run(exec, (f"import time; open({sys.argv[1]!r}, 'w').close(); time.sleep(600)",), Limits(600_000))
except KeyboardInterrupt:
    print(run(abs, (-7,), Limits()), "z3" in sys.modules)
"""


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def busy_caller(folder):
    """A script with no `__main__` guard, in the middle of a long call."""
    (folder / "caller.py").write_text(CALLER)
    with subprocess.Popen([sys.executable, folder / "caller.py", folder / "busy"], stdout=subprocess.PIPE) as caller:
        try:
            child = int(caller.stdout.readline())
            until((folder / "busy").exists)
            yield caller, child
        finally:
            caller.kill()


def test_a_child_is_kept_even_after_bad_input():
    child = run(os.getpid, (), Limits())
    with pytest.raises(BadInput, match="line 1: expected the header"):
        run(read_clauses, ("nonsense",), Limits())
    assert run(os.getpid, (), Limits()) == child != os.getpid()


@pytest.mark.parametrize(
    ("function", "args", "limits", "answer", "reason"),
    [
        (time.sleep, (600,), Limits(timeout_ms=1), Answer.TIMEOUT, "within 1 ms"),
        (bytearray, (2**29,), Limits(memory_mb=64), Answer.UNKNOWN, "limit of 64 MB"),
        (os.abort, (), Limits(), Answer.UNKNOWN, "died"),
        (divmod, (1, 0), Limits(), Answer.UNKNOWN, "ZeroDivisionError"),
    ],
)
def test_the_caller_outlives_a_call_that_goes_wrong(function, args, limits, answer, reason):
    with pytest.raises(Stopped, match=reason) as stopped:
        run(function, args, limits)
    assert stopped.value.answer is answer
    assert run(abs, (-1,), Limits()) == 1


def test_one_calls_memory_limit_does_not_bind_the_next():
    run(abs, (1,), Limits(memory_mb=16))
    assert run(eval, ("len(bytes(2**27))",), Limits()) == 2**27


def test_the_best_value_so_far_survives_a_crash():
    assert run_to_best(map, (eval, ["1", "2", "__import__('os').abort()", "3"]), Limits()) == 2


def test_a_child_that_died_while_idle_is_replaced():
    child = run(os.getpid, (), Limits())
    os.kill(child, signal.SIGKILL)
    until(lambda: os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    assert run(os.getpid, (), Limits()) != child


def test_threads_share_a_few_children_and_each_gets_its_own_answer():
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda n: run(eval, (f"{n}, __import__('os').getpid()",), Limits()), range(40)))
    assert [n for n, _ in answers] == list(range(40))
    assert len({pid for _, pid in answers}) <= CHILDREN


def test_a_child_holds_none_of_the_callers_sockets():
    ours, other = socket.socketpair()
    with ours, other:
        ours.set_inheritable(True)
        for _ in range(CHILDREN):
            with pytest.raises(Stopped):
                run(os.abort, (), Limits())
        run(abs, (1,), Limits())
        ours.close()
        other.settimeout(30)
        assert other.recv(1) == b""


def test_a_child_dies_with_a_caller_that_is_killed(tmp_path):
    with busy_caller(tmp_path) as (caller, child):
        assert not gone(child)
        caller.kill()
        until(lambda: gone(child))


def test_ctrl_c_ends_the_call_and_the_next_one_works(tmp_path):
    with busy_caller(tmp_path) as (caller, child):
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.read().split() == [b"7", b"False"]
        assert gone(child)
