"""Runs a test's ranks as forked processes, so that PyTorch is imported only once."""

import contextlib
import os
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path


def run_ranks(size, body, per_host=None, statuses=None):
    """Calls body(rank, size, folder) on each rank, which then exits as any Python program does."""
    print(f"{body.__name__} on {size} ranks, {per_host or size} to a host", flush=True)
    folder = Path(tempfile.mkdtemp())
    children = []
    for rank in range(size):
        children.append(os.fork())
        if children[-1] == 0:
            if per_host:
                os.environ["ISOMEM_PES_PER_HOST"] = str(per_host)
            signal.alarm(100)
            body(rank, size, folder)
            sys.exit(0)
    seen = [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]
    assert seen == (statuses or [0] * size), seen


def await_file(path):
    while not path.exists():
        time.sleep(0.01)


@contextlib.contextmanager
def raises(kind, pattern=""):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"{pattern!r} is not in {error!r}"
    else:
        raise AssertionError(f"no {kind.__name__} came")


def interrupt_soon():
    """Ctrl-C, from a thread that can only run if the waiting one has released the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def stack():
        frame = sys._current_frames()[threading.main_thread().ident]
        return [(each.f_globals["__name__"], line) for each, line in traceback.walk_stack(frame)]

    def interrupt():
        last = None
        while (now := stack()) != last or not any(name.startswith("isomem") for name, _ in now):
            last = now
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
