"""CANN SHMEM's Python calls, as in its `shmem.core`, on CPUs.

Addresses and streams are integers, and 0 is the default stream. A call that takes a stream only
queues its work; `synchronize` waits for it.
"""

from __future__ import annotations

import ctypes
import enum
import operator
import threading
from collections.abc import Callable
from concurrent.futures import Future
from ctypes import c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from isomem import _library
from isomem._library import function

AclshmemError = _library.Error
AclshmemInvalid = _library.InvalidError

ACLSHMEM_TEAM_WORLD = 0


class InitStatus(enum.IntEnum):
    NOT_INITIALIZED = 0
    SHM_CREATED = 1
    INITIALIZED = 2
    INVALID = 2**31 - 1


class MemType(enum.IntEnum):
    HOST_SIDE = 0
    DEVICE_SIDE = 1


class SignalOp(enum.IntEnum):
    SIGNAL_SET = 0
    SIGNAL_ADD = 1


class ComparisonType(enum.IntEnum):
    CMP_EQ = 0
    CMP_NE = 1
    CMP_GT = 2
    CMP_GE = 3
    CMP_LT = 4
    CMP_LE = 5


class _Attributes(ctypes.Structure):
    """aclshmemx_init_attr_t"""

    _fields_ = (
        ("my_pe", c_int),
        ("n_pes", c_int),
        ("ip_port", ctypes.c_char * 64),
        ("local_mem_size", c_uint64),
        ("option_attr", c_uint32 * 6),
        ("comm_args", c_void_p),
        ("instance_id", c_uint64),
    )


_DEFAULT_OPTIONS = (65536 + 24, 1, 120, 120, 120, 0)  # ISOMEM_OPTION_ATTR_INITIALIZER
_INIT_WITH_UNIQUEID = 8
_UNIQUE_ID_SIZE = 136
_SYNC_TIMEOUT = 507046
_SIGNAL_SIZE = 4

_get_version = function("aclshmem_info_get_version", None, c_void_p, c_void_p)
_get_unique_id = function("aclshmemx_get_uniqueid", c_int, c_void_p)
_set_id = function(
    "aclshmemx_set_attr_uniqueid_args", c_int, c_int, c_int, c_int64, c_char_p, c_void_p
)
_init = function("aclshmemx_init_attr", c_int, c_uint32, c_void_p)
_init_status = function("aclshmemx_init_status", c_int)
_finalize = function("aclshmem_finalize", c_int)
_team_my_pe = function("aclshmem_team_my_pe", c_int, c_int)
_team_n_pes = function("aclshmem_team_n_pes", c_int, c_int)
_malloc = function("aclshmemx_malloc", c_void_p, c_size_t, c_int)
_free = function("aclshmem_free", None, c_void_p)
_pointer = function("aclshmem_ptr", c_void_p, c_void_p, c_int)
_put = function("aclshmemx_putmem_on_stream", None, c_void_p, c_void_p, c_size_t, c_int, c_void_p)
_get = function("aclshmemx_getmem_on_stream", None, c_void_p, c_void_p, c_size_t, c_int, c_void_p)
_put_signal = function(
    "aclshmemx_putmem_signal", None, c_void_p, c_void_p, c_size_t, c_void_p, c_int32, c_int, c_int
)
_signal_op = function(
    "aclshmemx_signal_op_on_stream", None, c_void_p, c_int32, c_int, c_int, c_void_p
)
_signal_wait = function(
    "aclshmemx_signal_wait_until_on_stream", None, c_void_p, c_int, c_int32, c_void_p
)
_quiet = function("aclshmemx_quiet_on_stream", None, c_void_p)
_barrier_all = function("aclshmem_barrier_all", None)
_synchronize = function("aclrtSynchronizeStreamWithTimeout", c_int, c_void_p, c_int32)


def _call(name: bytes, action: Callable[..., Any], *arguments: Any, on_job: bool = True) -> Any:
    """Turns what the library would log, or end the process for, into an exception."""
    result = None
    try:
        if _library.begin(name, on_job, _library.signal_watch()) == 0:
            result = action(*arguments)
    finally:
        status = _library.end()
    if status != 0:
        _library.fail(status)
    return result


def _integer(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise AclshmemInvalid(f"isomem: {name} is {value!r}; pass an integer from {low} to {high}")
    return operator.index(value)


def _member(kind: type[enum.IntEnum], value: Any) -> int:
    return _integer(f"the {kind.__name__}", value, 0, len(kind) - 1)


class Buffer:
    """A range of memory. `numpy.asarray(buffer)` and `buffer.memory()` view it without a copy.

    A view must not be used once the memory has been freed.
    """

    def __init__(self, addr: int, length: int, mem_type: MemType = MemType.DEVICE_SIDE) -> None:
        self.addr = _integer("addr", addr, 1, 2**63 - 1)
        self.length = _integer("length", length, 1, 2**63 - 1)
        self.mem_type = mem_type
        self._allocation: Buffer | None = None  # from `buffer`, if this is one or a peer's copy

    @property
    def owned(self) -> bool:
        return self._allocation is self

    @property
    def release_called(self) -> bool:
        return self._allocation is not None and self._allocation not in _allocations

    def memory(self) -> memoryview:
        """For `torch.frombuffer` and `numpy.frombuffer`."""
        return memoryview((ctypes.c_char * self.length).from_address(_address(self))).cast("B")

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = (_address(self), False)
        return {"version": 3, "shape": (self.length,), "typestr": "|u1", "data": data}

    def __repr__(self) -> str:
        return f"Buffer({self.addr:#x}, {self.length})"


_allocations: set[Buffer] = set()


def _address(buf: Buffer, size: int = 0) -> int:
    if not isinstance(buf, Buffer):
        raise AclshmemInvalid(f"isomem: a {type(buf).__name__} is no Buffer; wrap its address")
    if buf.release_called:
        raise AclshmemInvalid(f"isomem: {buf} has been freed")
    if buf.length < size:
        raise AclshmemInvalid(f"isomem: {buf} is too short for {size} bytes")
    return buf.addr


def _check_running() -> None:
    if init_status() != InitStatus.INITIALIZED:
        raise AclshmemError("isomem: CANN SHMEM is not running; call init first")


def _symmetric(buf: Buffer, size: int) -> int:
    address = _address(buf, size)
    if not _pointer(address, my_pe()):
        raise AclshmemInvalid(f"isomem: {buf} is not this PE's symmetric memory; use `buffer`")
    return address


def _pe(pe: int) -> int:
    return _integer("the PE", pe, 0, n_pes() - 1)


def _stream(stream: int | None) -> int:
    return _integer("the stream", 0 if stream is None else stream, 0, 2**64 - 1)


def _signal(value: int) -> int:
    return _integer("the signal's value", value, -(2**31), 2**31 - 1)


def get_version() -> str:
    major, minor = c_int(), c_int()
    _get_version(ctypes.byref(major), ctypes.byref(minor))
    return f"libaclshmem_version={major.value}.{minor.value}"


def get_unique_id(empty: bool = False) -> bytes:
    """Call it on rank 0, and hand the bytes to the other ranks."""
    made = ctypes.create_string_buffer(_UNIQUE_ID_SIZE)
    _call(b"get_unique_id", _get_unique_id, made, on_job=False)
    return made.raw


def init(
    device: int | None = None,
    uid: bytes | None = None,
    rank: int | None = None,
    nranks: int | None = None,
    mpi_comm: object = None,
    initializer_method: str = "uid",
    mem_size: int | None = None,
) -> None:
    """Collective. `device` and `mpi_comm` have no effect."""
    if initializer_method != "uid" or not isinstance(uid, bytes) or len(uid) != _UNIQUE_ID_SIZE:
        raise AclshmemInvalid(
            "isomem: init needs initializer_method='uid', and as uid the bytes of get_unique_id"
        )
    size = _integer("nranks", nranks, 1, 2**31 - 1)
    place = (_integer("rank", rank, 0, size - 1), size, _integer("mem_size", mem_size, 1, 2**62))
    unique_id = ctypes.create_string_buffer(uid, _UNIQUE_ID_SIZE)
    done: Future[None] = Future()

    def join() -> None:
        attributes = _Attributes(option_attr=_DEFAULT_OPTIONS)
        try:
            _call(b"init", _set_id, *place, unique_id, ctypes.byref(attributes), on_job=False)
            _call(b"init", _init, _INIT_WITH_UNIQUEID, ctypes.byref(attributes), on_job=False)
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    threading.Thread(target=join, name="isomem", daemon=True).start()
    done.result()  # where Ctrl-C can end the wait


def finalize() -> None:
    """Collective. Frees all symmetric memory."""
    barrier_all()
    _allocations.clear()
    _call(b"finalize", _finalize, on_job=False)


def init_status() -> InitStatus:
    return InitStatus(_init_status())


def my_pe() -> int:
    return team_my_pe(ACLSHMEM_TEAM_WORLD)


def n_pes() -> int:
    return team_n_pes(ACLSHMEM_TEAM_WORLD)


def team_my_pe(team: int) -> int:
    """-1 if there is no such team."""
    _check_running()
    return int(_team_my_pe(_integer("the team", team, -(2**31), 2**31 - 1)))


def team_n_pes(team: int) -> int:
    """-1 if there is no such team."""
    _check_running()
    return int(_team_n_pes(_integer("the team", team, -(2**31), 2**31 - 1)))


def buffer(
    size: int,
    release: bool = False,
    except_on_del: bool = True,
    mem_type: MemType = MemType.DEVICE_SIDE,
) -> Buffer:
    """Collective: symmetric memory, until `free`. `release` and `except_on_del` have no effect."""
    size = _integer("the size", size, 1, 2**63 - 1)
    side = _member(MemType, mem_type)
    synchronize()
    address = _call(b"buffer", _malloc, size, side)
    if not address:
        raise AclshmemError(f"isomem: there is no room for {size} bytes; raise init's mem_size")
    made = Buffer(address, size, mem_type)
    made._allocation = made
    _allocations.add(made)
    return made


def free(buf: Buffer) -> None:
    """Collective."""
    address = _address(buf)
    if not buf.owned:
        raise AclshmemInvalid(f"isomem: {buf} did not come from `buffer`, and cannot be freed")
    synchronize()
    _call(b"free", _free, address)
    _allocations.discard(buf)


def get_peer_buffer(buf: Buffer, pe: int) -> Buffer:
    """That PE's copy, for loads and stores. Only the PEs of this host have one."""
    address = _pointer(_symmetric(buf, 0), _pe(pe))
    if not address:
        raise AclshmemError(f"isomem: PE {pe} is on another host; reach it with put and get")
    peer = Buffer(address, buf.length, buf.mem_type)
    peer._allocation = buf._allocation
    return peer


def put(dst: Buffer, src: Buffer, remote_pe: int, stream: int | None = None) -> None:
    """Copies all of `src` to that PE's `dst`."""
    source = _address(src)
    dest = _symmetric(dst, src.length)
    _call(b"put", _put, dest, source, src.length, _pe(remote_pe), _stream(stream))


def get(dst: Buffer, src: Buffer, remote_pe: int, stream: int | None = None) -> None:
    """Copies all of that PE's `src` to `dst`."""
    source = _symmetric(src, 0)
    dest = _address(dst, src.length)
    _call(b"get", _get, dest, source, src.length, _pe(remote_pe), _stream(stream))


def put_signal(
    dst: Buffer,
    src: Buffer,
    signal_var: Buffer,
    signal_val: int,
    signal_operation: SignalOp,
    remote_pe: int,
    stream: int | None = None,
) -> None:
    """A put, and then a signal. It uses no stream: on return `src` can be reused."""
    source = _address(src)
    data = (_symmetric(dst, src.length), source, src.length)
    update = (_signal(signal_val), _member(SignalOp, signal_operation), _pe(remote_pe))
    _call(b"put_signal", _put_signal, *data, _symmetric(signal_var, _SIGNAL_SIZE), *update)


def signal_op(
    signal_var: Buffer,
    signal_val: int,
    signal_operation: SignalOp,
    remote_pe: int,
    stream: int | None = None,
) -> None:
    update = (_signal(signal_val), _member(SignalOp, signal_operation), _pe(remote_pe))
    _call(b"signal_op", _signal_op, _symmetric(signal_var, _SIGNAL_SIZE), *update, _stream(stream))


def signal_wait(
    signal_var: Buffer, signal_val: int, signal_operation: ComparisonType, stream: int | None = None
) -> None:
    """Holds the stream until the comparison of the signal with `signal_val` is true."""
    signal = _symmetric(signal_var, _SIGNAL_SIZE)
    condition = (_member(ComparisonType, signal_operation), _signal(signal_val))
    _call(b"signal_wait", _signal_wait, signal, *condition, _stream(stream))


def quiet(stream: int | None = None) -> None:
    """Holds the stream until this PE's earlier transfers are complete."""
    _check_running()
    _call(b"quiet", _quiet, _stream(stream))


def barrier_all() -> None:
    """Collective. Completes the default stream's work and this PE's transfers."""
    synchronize()
    _call(b"barrier_all", _barrier_all)


def synchronize(stream: int | None = None) -> None:
    """Waits for the stream's work. On an NPU, torch_npu has this call."""
    _check_running()
    handle = _stream(stream)

    def wait() -> int:
        while (code := _synchronize(handle, 50)) == _SYNC_TIMEOUT and _library.check():
            pass
        return int(code)

    if _call(b"synchronize", wait) != 0:
        raise AclshmemError("isomem: work on the stream has failed; see the message above")
