"""PyTorch's own layers on the back end, and what a Python program expects when things go wrong."""

import copy
import importlib
import os
import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from harness import await_file, interrupt_soon, raises, run_ranks
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from torch_harness import same, start

import isomem
from isomem import cann

KILLED = -signal.SIGKILL
# Older versions lack fully_shard on CPUs, and some cannot start a second time on one store.
IS_MODERN = torch.__version__ >= "2.7"


class Model(nn.Module):
    def __init__(self, width, has_unused=False):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(8, width), nn.BatchNorm1d(width), nn.Linear(width, width)
        )
        self.unused = nn.Linear(2, 2) if has_unused else None

    def forward(self, inputs):
        return self.layers(inputs)


def data_parallel(rank, size, folder):
    start(rank, size, folder)
    gloo = dist.new_group(backend="gloo")
    torch.manual_seed(rank)
    inputs = torch.randn(3, 4, 8)
    # The hook's callbacks wait for collectives of their own, whose order only one bucket fixes.
    for model, has_hook in (Model(600, has_unused=True), False), (Model(32), True):
        gradients = []
        for group in None, gloo:
            wrapped = DistributedDataParallel(
                copy.deepcopy(model), process_group=group, find_unused_parameters=not has_hook
            )
            if has_hook:
                state = powerSGD_hook.PowerSGDState(group, start_powerSGD_iter=2)
                wrapped.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
            for batch in inputs:
                wrapped(batch).square().mean().backward()
            gradients.append([each.grad for each in wrapped.module.layers.parameters()])
        torch.testing.assert_close(*gradients)


def tensor_parallel(rank, size, folder):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import parallel

    start(rank, size, folder)
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8))
    inputs = torch.randn(4, 8)
    whole(inputs).sum().backward()
    mesh = init_device_mesh("cpu", (2, size // 2), mesh_dim_names=("data", "tensor"))
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    split = parallel.parallelize_module(copy.deepcopy(whole), mesh["tensor"], plan)
    split.zero_grad()
    fully_shard(split, mesh=mesh["data"])
    outputs = split(inputs)
    torch.testing.assert_close(outputs, whole(inputs))
    outputs.sum().backward()
    for part, expected in zip(split.parameters(), whole.parameters()):
        torch.testing.assert_close(part.grad.full_tensor(), expected.grad)


class Numbers(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        with raises(isomem.InvalidError, "forked child"):
            dist.barrier()
        return index


def loader_workers(rank, size, folder):
    start(rank, size, folder)
    loader = DataLoader(Numbers(), num_workers=1, multiprocessing_context="fork")
    for index, batch in enumerate(loader):
        dist.all_reduce(batch)
        assert batch.item() == index * size
    dist.barrier()


def starting_again(rank, size, folder):
    """Also beside CANN SHMEM, whose buffers are tensors like any other."""
    for attempt in range(3):
        start(rank, size, folder, store="store" if IS_MODERN else f"store{attempt}")
        uid = [cann.get_unique_id() if rank == 0 else None]
        dist.broadcast_object_list(uid)
        cann.init(uid=uid[0], rank=rank, nranks=size, mem_size=1 << 20)
        buffer = cann.buffer(16)
        dist.all_reduce(torch.frombuffer(buffer.memory(), dtype=torch.int32).fill_(3))
        assert buffer.memory().cast("i").tolist() == [3 * size] * 4
        cann.finalize()
        world = dist.group.WORLD
        dist.destroy_process_group()
    world.shutdown()
    with raises(isomem.InvalidError, "destroyed"):
        world.barrier()


def executable_mappings():
    program = str(Path(sys.executable).resolve())
    return [line for line in Path("/proc/self/maps").read_text().splitlines() if program in line]


def globals_left_alone(rank, size, folder):
    """A C program's globals are moved to shared memory."""
    before = executable_mappings()
    start(rank, size, folder)
    uid = [cann.get_unique_id() if rank == 0 else None]
    dist.broadcast_object_list(uid)
    cann.init(uid=uid[0], rank=rank, nranks=size, mem_size=1 << 20)
    cann.barrier_all()
    assert before and executable_mappings() == before
    cann.finalize()


def progress_in_the_background(rank, size, folder):
    start(rank, size, folder)
    tensor = torch.full((3 << 20,), float(rank))
    work = dist.isend(tensor, 1) if rank == 0 else dist.irecv(tensor, 0)
    summed = torch.ones(1)
    if rank == 1:
        await_file(folder / "called")
    other = dist.all_reduce(summed, async_op=True)
    assert rank == 1 or not other.is_completed()
    (folder / "called").touch()
    while not (work.is_completed() and other.is_completed()):
        time.sleep(0.01)
    assert not tensor.any() and summed.item() == 2


def mistakes(rank, size, folder):
    start(rank, size, folder)
    four = torch.ones(4)
    with raises(isomem.InvalidError, "BAND cannot reduce torch.float32"):
        dist.all_reduce(four, dist.ReduceOp.BAND)
    with raises(isomem.InvalidError, "dense tensors on the CPU"):
        dist.all_reduce(four.to_sparse())
    with raises(isomem.InvalidError, "has 1 tensors, where 2 are due"):
        dist.all_gather([four], four)
    with raises(isomem.InvalidError, "split sizes"):
        dist.all_to_all_single(torch.ones(4), four, [1, 4], [2, 2])
    with raises(isomem.InvalidError, "overlaps"):
        five = torch.ones(5)
        dist.all_to_all_single(five[1:], five[:4])
    with raises(isomem.InvalidError, "the root is 2"):
        dist.group.WORLD.broadcast(four, 2)
    with raises(isomem.InvalidError, "all_reduce with count 4, but PE 1 .* count 5"):
        dist.all_reduce(torch.ones(4 + rank))
    work = dist.broadcast(four, rank, async_op=True)
    with raises(isomem.InvalidError, "with root 0, but PE 1 .* on all of them$"):
        work.wait()
    with raises(RuntimeError, "with root 0, but PE 1"):
        work.get_future().wait()
    with raises(RuntimeError, "mismatched"):  # from C++ code, which waits for the Work
        dist._broadcast_coalesced(dist.group.WORLD, [torch.ones(4 + rank)], 1024, 0)
    if IS_MODERN:
        with raises(RuntimeError, "mismatched"):  # as tensor parallelism calls it
            functional = importlib.import_module("torch.distributed._functional_collectives")
            functional.all_reduce(torch.ones(4 + rank), "sum", dist.group.WORLD).sum()
    if rank == 0:
        dist.send(four, 1)
    else:
        with raises(isomem.InvalidError, "PE 0 sent 16 bytes, but the receive is for 12"):
            dist.recv(torch.ones(3), 0)
    dist.all_reduce(four)
    same(four, torch.full((4,), 2.0))


def time_out(rank, size, folder):
    start(rank, size, folder)
    group = dist.new_group()
    if rank == 0:
        group.set_timeout(timedelta(seconds=0.3))
        work = dist.barrier(async_op=True)
        with raises(isomem.TimedOutError, "not done after"):
            work.wait(timedelta(seconds=0.01))
        with raises(isomem.TimedOutError, "all_reduce on PE 0 timed out after 0.3 s .*PE 1"):
            dist.all_reduce(torch.ones(1), group=group)
        (folder / "done").touch()
        work.wait()
    else:
        await_file(folder / "done")
        dist.barrier()
        with raises(isomem.PeerError, "all_reduce on PE 0 timed out"):
            dist.recv(torch.ones(1), 0, group)


def interrupted(rank, size, folder):
    start(rank, size, folder)
    groups = [dist.new_group() for _ in range(3)]
    waits = [
        lambda group: dist.barrier(group),
        lambda group: dist.recv(torch.ones(1), 1, group),
        lambda group: dist.barrier(group, async_op=True).wait(),
    ]
    for group, wait in zip(groups, waits if rank == 0 else []):
        with raises(KeyboardInterrupt):
            interrupt_soon()
            wait(group)
        with raises(isomem.PeerError, "was interrupted"):
            dist.barrier(group)
    dist.barrier()


def interrupted_start(rank, size, folder):
    with raises(KeyboardInterrupt):
        interrupt_soon()
        start(0, 2, folder)


def dead_rank(victim):
    def dead_rank(rank, size, folder):
        start(rank, size, folder)
        tensor = torch.ones(4 << 20)
        if rank == victim:
            dist.all_reduce(tensor, dist.ReduceOp.MAX)
            signal.setitimer(signal.ITIMER_REAL, 0.05)  # SIGALRM, in the middle of a transfer
        with raises(isomem.PeerError, f"PE {victim}"):
            while True:
                dist.all_reduce(tensor, dist.ReduceOp.MAX)
        with raises(isomem.PeerError):
            dist.send(tensor, victim)
        dist.destroy_process_group()

    return dead_rank


def dead_in_backward(rank, size, folder):
    start(rank, size, folder)
    model = DistributedDataParallel(nn.Linear(2, 2))
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with raises(RuntimeError, "PE 1"):
        model(torch.ones(2)).sum().backward()


def leaving_early(rank, size, folder):
    """Rank 0 has the hub, and its exit does not disturb those who do not need it."""
    start(rank, size, folder)
    other = dist.new_group()
    if rank == 1:
        with raises(isomem.InvalidError, r"PE 0 calls destroy_process_group \(or exit\)"):
            dist.barrier(other)
        dist.send(torch.ones(1), 2)
        with raises(isomem.PeerError, "PE 0 has left without the matching send"):
            dist.recv(torch.ones(1), 0)
    elif rank == 2:
        time.sleep(0.1)
        with raises(isomem.InvalidError):
            dist.barrier(other)
        dist.recv(torch.ones(1), 1)


def failing_exit(rank, size, folder):
    start(rank, size, folder)
    if rank == 0:
        sys.exit(3)  # does not wait for the others
    with raises(isomem.PeerError, "PE 0"):
        dist.recv(torch.ones(1))


run_ranks(2, data_parallel)
if IS_MODERN:
    run_ranks(4, tensor_parallel)
for test in loader_workers, starting_again, progress_in_the_background, mistakes, time_out:
    run_ranks(2, test)
for test in globals_left_alone, interrupted:
    run_ranks(2, test)
run_ranks(1, interrupted_start)
run_ranks(3, dead_rank(0), statuses=[-signal.SIGALRM, 0, 0])
run_ranks(2, dead_in_backward, statuses=[0, KILLED])
run_ranks(3, leaving_early)
run_ranks(2, failing_exit, statuses=[3, 0])
if isomem.has_network():
    for test in loader_workers, progress_in_the_background, mistakes, globals_left_alone:
        run_ranks(2, test, per_host=1)
    run_ranks(3, dead_rank(1), per_host=1, statuses=[0, -signal.SIGALRM, 0])
