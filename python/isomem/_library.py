"""The C library, and the way from its failures to exceptions. See src/python/binding.h."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NoReturn


class Error(RuntimeError):
    """A call has failed. The text says why."""


class InvalidError(Error, ValueError):
    """A bad argument or setting, or calls that differ between ranks."""


class TimedOutError(Error):
    """Another rank did not come in time."""


class PeerError(Error):
    """Another rank has died, failed or left."""


# ctypes releases the GIL during each call.
_library = ctypes.CDLL(str(Path(__file__).with_name("libisomem.so.0")))


def function(name: str, result: Any, *arguments: Any) -> Any:
    found = _library[name]
    found.restype = result
    found.argtypes = arguments
    return found


def _binding(name: str, result: Any, *arguments: Any) -> Any:
    return function(f"isomem_python_{name}", result, *arguments)


_message = _binding("message", c_char_p)
_constant = _binding("constant", c_int, c_char_p)
begin = _binding("begin", c_int, c_char_p, c_bool, c_void_p)
check = _binding("check", c_bool)
end = _binding("end", c_int)
make_id = _binding("make_id", c_int, c_bool, c_void_p)
open_group = _binding("open", c_int, c_char_p, c_int, c_int, c_uint64, c_void_p)
run = _binding("run", c_int, c_void_p, c_char_p, c_char_p, c_bool, c_uint64, c_void_p)
post = _binding(
    "post", c_int, c_void_p, c_void_p, c_bool, c_void_p, c_size_t, c_int, c_int64, c_uint64
)
is_done = _binding("is_done", c_bool, c_void_p)
await_letter = _binding("await", c_int, c_void_p, c_void_p, c_uint64, c_void_p)
sender = _binding("sender", c_int, c_void_p)
abort = _binding("abort", None, c_void_p, c_char_p)
close = _binding("close", None, c_void_p)
release = _binding("release", None, c_void_p)

ID_SIZE: int = _binding("id_size", c_size_t)()
LETTER_SIZE: int = _binding("letter_size", c_size_t)()
NOT_READY = -1


def version() -> str:
    return str(function("isomem_version", c_char_p)().decode())


def has_network() -> bool:
    """Whether the library was built with UCX, and so can reach other hosts."""
    return bool(function("isomem_has_network", c_int)())


def constant(name: str) -> int:
    value: int = _constant(name.encode())
    if value < 0:
        raise KeyError(name)
    return value


_ERRORS = {
    constant("INVALID"): InvalidError,
    constant("MISMATCH"): InvalidError,
    constant("TIMEOUT"): TimedOutError,
    constant("PEER"): PeerError,
}
_interruptions: list[BaseException] = []


def is_mistake(status: int) -> bool:
    """Whether the call was refused, and the group can go on."""
    return _ERRORS.get(status) is InvalidError


def _watch_signals() -> Iterator[int]:
    """Lets Python run its signal handlers during a wait, and keeps what they raise.

    They run as soon as any Python code does. A function could be interrupted before it enters its
    `try`; a generator resumes inside it.
    """
    while True:
        try:
            yield len(_interruptions)
            while True:
                yield 0
        except GeneratorExit:
            return
        except BaseException as interruption:
            _interruptions.append(interruption)


_watcher = _watch_signals()
next(_watcher)
_watch = ctypes.CFUNCTYPE(c_int)(_watcher.__next__)
_WATCH_ADDRESS = ctypes.cast(_watch, c_void_p).value


def signal_watch() -> int | None:
    """The `interrupted` argument for this thread: only the main one runs signal handlers."""
    return _WATCH_ADDRESS if threading.get_ident() == threading.main_thread().ident else None


def fail(status: int) -> NoReturn:
    """Raises the failure of this thread's last call."""
    if _interruptions and signal_watch():
        raise _interruptions.pop()
    text = _message().decode(errors="replace") or "a call has failed; see the message above"
    text = text.partition(" (called from ")[0]  # the caller in C is only ctypes
    raise _ERRORS.get(status, Error)(f"isomem: {text}")
