"""A group of ranks: the order of its collectives, and its start and end. Knows no tensors."""

from __future__ import annotations

import atexit
import ctypes
import os
import queue
import struct
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from typing import Protocol

from isomem import _library

# An address and a number of bytes.
Part = tuple[int, int]


class Store(Protocol):
    def add(self, key: str, amount: int) -> int: ...
    def get(self, key: str) -> bytes: ...
    def set(self, key: str, value: bytes) -> None: ...


class Collective:
    """One or more calls of the library. A subclass keeps their memory alive."""

    def __init__(self, name: bytes) -> None:
        """The name is a constant, since the library keeps its address."""
        self.name = name
        self.timeout = 0  # nanoseconds; 0: the group's
        self.calls: list[bytes] = []

    def add(
        self,
        kind: int,
        dests: Sequence[Part] = (),
        sources: Sequence[Part] = (),
        reduction: tuple[int, int] = (0, 0),
        root: int = 0,
    ) -> None:
        words = (kind, *reduction, root, len(dests), len(sources), *chain(*dests, *sources))
        self.calls.append(struct.pack(f"{len(words)}Q", *words))

    def finish(self) -> None:
        """Follows the calls, on the thread that made them."""


class Letter:
    """A send or a receive."""

    def __init__(self, memory: object) -> None:
        self.memory = memory
        self.record = ctypes.create_string_buffer(_library.LETTER_SIZE)

    def is_done(self) -> bool:
        return bool(_library.is_done(self.record))

    def sender(self) -> int:
        return int(_library.sender(self.record))


def _host_key() -> bytes:
    """Equal for processes that share a loopback device."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return boot + str(Path("/proc/self/ns/net").readlink()).encode()


def _share_id(store: Store, rank: int, size: int) -> bytes:
    # A store can outlive a group, and serve the next one under the same keys.
    prefix = f"isomem/{store.add(f'isomem/groups/{rank}', 1)}"
    if rank != 0:
        store.set(f"{prefix}/host/{rank}", _host_key())
        shared = store.get(f"{prefix}/id")
        if len(shared) != _library.ID_SIZE:
            raise _library.PeerError("isomem: rank 0 cannot start the group; see its exception")
        return shared
    hosts = {_host_key(), *(store.get(f"{prefix}/host/{other}") for other in range(1, size))}
    made = ctypes.create_string_buffer(_library.ID_SIZE)
    status = _library.make_id(len(hosts) == 1, made)
    store.set(f"{prefix}/id", made.raw if status == 0 else b"failed")
    if status != 0:
        _library.fail(status)
    return made.raw


_open_groups: set[Group] = set()
# A failed group may go on using the memory of the calls that it was in.
_abandoned: list[object] = []


class Group:
    """Collectives run in the order of their calls: on the caller's thread, or on the worker."""

    def __init__(self, store: Store, rank: int, size: int, timeout: int) -> None:
        self.rank = rank
        self.size = size
        self.timeout = timeout
        self._handle = ctypes.c_void_p()
        self._refusal = ""
        self._turn = threading.Lock()  # held while a job runs
        self._jobs: deque[tuple[Callable[[], object], Future[None]]] = deque()
        self._wakes: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._letters: set[Letter] = set()
        self._sweep_at = 0
        self._worker = threading.Thread(target=self._work, name="isomem", daemon=True)
        self._worker.start()
        try:
            self._queue(lambda: self._open(store)).result()  # where Ctrl-C can end the wait
        except BaseException:
            self.close()
            raise
        _open_groups.add(self)

    def _open(self, store: Store) -> None:
        unique_id = _share_id(store, self.rank, self.size)
        status = _library.open_group(
            unique_id, self.rank, self.size, self.timeout, ctypes.byref(self._handle)
        )
        if status != 0:
            _library.fail(status)
        weakref.finalize(self, _library.release, self._handle).atexit = False

    def _work(self) -> None:
        while self._wakes.get():
            self._run_next_job()
        if self._handle:
            with self._turn:
                _library.close(self._handle)
        _open_groups.discard(self)

    def _run_next_job(self) -> None:
        failure = None
        with self._turn:
            if not self._jobs:
                return
            action, done = self._jobs.popleft()
            try:
                action()
            except Exception as error:
                failure = error
        if failure is None:
            done.set_result(None)
        else:
            done.set_exception(failure)

    def _queue(self, action: Callable[[], object]) -> Future[None]:
        done: Future[None] = Future()
        self._jobs.append((action, done))
        self._wakes.put(True)
        # A job's callback may wait for a job of its own, as DDP's hooks do.
        while threading.current_thread() is self._worker and not done.done():
            self._run_next_job()
        return done

    def _check_open(self) -> None:
        if self._refusal:
            raise _library.InvalidError(f"isomem: {self._refusal}")

    def _execute(self, collective: Collective, if_ready: bool = False) -> bool:
        timeout = collective.timeout or self.timeout
        for call in collective.calls:
            status = _library.run(
                self._handle, collective.name, call, if_ready, timeout, _library.signal_watch()
            )
            if status == _library.NOT_READY:
                return False
            if status != 0:
                if not _library.is_mistake(status):
                    _abandoned.append(collective)
                _library.fail(status)
            if_ready = False
        collective.finish()
        return True

    def _execute_here(self, collective: Collective, if_ready: bool) -> bool:
        self._check_open()
        if self._jobs or self._turn.locked():
            return False
        with self._turn:
            return self._execute(collective, if_ready)

    def run(self, collective: Collective) -> None:
        if not self._execute_here(collective, if_ready=False):
            self.wait(self._queue(lambda: self._execute(collective)))

    def start(self, collective: Collective, is_short: bool) -> Future[None] | None:
        """Never waits for another rank. A short call may be done at once, which gives None."""
        self._check_open()
        if is_short and len(collective.calls) == 1:
            try:
                if self._execute_here(collective, if_ready=True):
                    return None
            except _library.Error as error:  # belongs to the wait, whichever thread has met it
                failed: Future[None] = Future()
                failed.set_exception(error)
                return failed
        return self._queue(lambda: self._execute(collective))

    def wait(self, done: Future[None], seconds: float | None = None) -> None:
        try:
            done.result(seconds)
        except KeyboardInterrupt:
            self.abort("was interrupted")
            raise

    def post(self, letter: Letter, sends: bool, part: Part, rank: int, tag: int) -> None:
        """A rank of -1 is any."""
        self._check_open()
        if len(self._letters) >= self._sweep_at:  # not every letter is awaited
            self._letters -= {sent for sent in list(self._letters) if sent.is_done()}
            self._sweep_at = 2 * len(self._letters) + 16
        status = _library.post(self._handle, letter.record, sends, *part, rank, tag, self.timeout)
        if status != 0:
            _abandoned.append(letter)
            _library.fail(status)
        self._letters.add(letter)

    def await_letter(self, letter: Letter, timeout: int) -> None:
        status = _library.await_letter(
            self._handle, letter.record, timeout or self.timeout, _library.signal_watch()
        )
        self._letters.discard(letter)
        if status != 0:
            _abandoned.append(letter)
            _library.fail(status)

    def abort(self, what: str) -> None:
        """Fails the group on all ranks, because this one did `what`."""
        if self in _open_groups:
            _library.abort(self._handle, f"PE {self.rank} {what}".encode())

    def close(self) -> None:
        """Returns at once. The worker first runs what is queued."""
        self._refusal = self._refusal or "the group has been destroyed; make a new one"
        self._wakes.put(False)

    @staticmethod
    def close_all() -> None:
        groups = list(_open_groups)
        for group in groups:
            if hasattr(sys, "last_value"):
                group.abort("ended with an exception")
            group.close()
        for group in groups:
            group._worker.join()

    @staticmethod
    def forget_all() -> None:
        for group in _open_groups:
            group._refusal = "a forked child is not a rank; make the call in its parent"
        _abandoned.extend(_open_groups)
        _open_groups.clear()


atexit.register(Group.close_all)
os.register_at_fork(after_in_child=Group.forget_all)
