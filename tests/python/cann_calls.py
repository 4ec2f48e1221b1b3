"""CANN's Python calls. Needs NumPy, but not PyTorch."""

import os
import signal

import numpy as np
from harness import await_file, interrupt_soon, raises, run_ranks

import isomem
from isomem import cann


def start(rank, size, folder):
    if rank == 0:
        (folder / "new").write_bytes(cann.get_unique_id())
        (folder / "new").rename(folder / "id")
    await_file(folder / "id")
    uid = (folder / "id").read_bytes()
    cann.init(uid=uid, rank=rank, nranks=size, initializer_method="uid", mem_size=8 << 20)


def numbers(buffer):
    return np.asarray(buffer).view(np.int32)


def calls(rank, size, folder):
    assert cann.get_version() == "libaclshmem_version=1.1"
    assert cann.init_status() == cann.InitStatus.NOT_INITIALIZED
    start(rank, size, folder)
    assert cann.init_status() == cann.InitStatus.INITIALIZED
    assert (cann.my_pe(), cann.n_pes()) == (rank, size)
    assert (cann.team_my_pe(0), cann.team_n_pes(0), cann.team_n_pes(77)) == (rank, size, -1)
    after, before = (rank + 1) % size, (rank - 1) % size
    own, inbox, flag = cann.buffer(400000), cann.buffer(400000), cann.buffer(4)
    numbers(own)[:] = np.arange(100000) + rank
    np.frombuffer(flag.memory(), np.int32)[0] = 0
    cann.barrier_all()

    cann.put(inbox, own, after)
    cann.quiet(0)
    cann.signal_op(flag, 5, cann.SignalOp.SIGNAL_SET, after, 0)
    cann.signal_wait(flag, 5, cann.ComparisonType.CMP_EQ, 0)
    cann.synchronize()
    assert (numbers(inbox) == np.arange(100000) + before).all()
    private = np.zeros(100000, np.int32)
    cann.get(cann.Buffer(private.ctypes.data, private.nbytes), own, after)
    cann.barrier_all()
    assert (private == np.arange(100000) + after).all()

    cann.put_signal(inbox, own, flag, 2, cann.SignalOp.SIGNAL_ADD, before)
    cann.signal_wait(flag, 6, cann.ComparisonType.CMP_GT, 0)
    cann.synchronize()
    assert numbers(flag)[0] == 7 and (numbers(inbox) == private).all()
    if "ISOMEM_PES_PER_HOST" in os.environ:
        with raises(cann.AclshmemError, "another host"):
            cann.get_peer_buffer(own, after)
    else:
        assert (numbers(cann.get_peer_buffer(own, after)) == private).all()
    cann.free(own)
    cann.finalize()
    assert cann.init_status() == cann.InitStatus.NOT_INITIALIZED and inbox.release_called


def mistakes(rank, size, folder):
    with raises(cann.AclshmemError, "call init first"):
        cann.buffer(8)
    with raises(cann.AclshmemInvalid, "get_unique_id"):
        cann.init(rank=rank, nranks=size, mem_size=8)
    with raises(cann.AclshmemError):
        cann.init(uid=bytes(136), rank=rank, nranks=size, mem_size=8)
    start(rank, size, folder)
    small, large = cann.buffer(8), cann.buffer(16, mem_type=cann.MemType.HOST_SIDE)
    private = np.zeros(8, np.uint8)
    with raises(cann.AclshmemInvalid, "too short"):
        cann.put(small, large, 0)
    with raises(cann.AclshmemInvalid, "symmetric"):
        cann.put(cann.Buffer(private.ctypes.data, 8), small, 0)
    with raises(cann.AclshmemInvalid, "the PE is 2"):
        cann.get(large, small, 2)
    with raises(cann.AclshmemInvalid, "not a stream"):
        cann.quiet(12345)
    with raises(cann.AclshmemInvalid, "align"):
        cann.put_signal(large, small, cann.Buffer(small.addr + 1, 4), 1, 0, rank)
    with raises(cann.AclshmemError, "room"):
        cann.buffer(1 << 30)
    with raises(cann.AclshmemInvalid, "Asymmetric"):
        cann.buffer(8 + rank)
    with raises(cann.AclshmemInvalid, "mismatched collectives"):
        cann.buffer(8) if rank == 0 else cann.barrier_all()
    with raises(cann.AclshmemInvalid, "cannot be freed"):
        cann.free(cann.Buffer(small.addr, 8))
    cann.free(small)
    with raises(cann.AclshmemInvalid, "has been freed"):
        cann.free(small)
    cann.finalize()


def dead_rank(rank, size, folder):
    start(rank, size, folder)
    flag = cann.buffer(4)
    numbers(flag)[0] = 0
    cann.barrier_all()
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with raises(isomem.PeerError, "PE 1"):
        if rank == 0:
            cann.signal_wait(flag, 1, cann.ComparisonType.CMP_EQ, 0)
        cann.barrier_all()


def interrupted(rank, size, folder):
    start(rank, size, folder)
    if rank == 0:
        with raises(KeyboardInterrupt):
            interrupt_soon()
            cann.barrier_all()
        (folder / "done").touch()
    await_file(folder / "done")


for ranks in 1, 3:
    run_ranks(ranks, calls)
if isomem.has_network():
    run_ranks(2, calls, per_host=1)
run_ranks(2, mistakes)
run_ranks(3, dead_rank, statuses=[0, -signal.SIGKILL, 0])
run_ranks(2, interrupted)
