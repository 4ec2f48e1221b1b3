"""Each operation of torch.distributed against a model, which Gloo has to satisfy too."""

import functools
import itertools
import re

import torch
import torch.distributed as dist
from harness import run_ranks
from torch.distributed import ReduceOp
from torch_harness import same, start

import isomem

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
FOLDS = {
    "SUM": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}
# What Gloo cannot do in some versions.
GLOO_LACKS = "not support|no support|Invalid scalar type|Cannot use ReduceOp|invalid tensor size"
all_gather_single = getattr(dist, "all_gather_single", dist.all_gather_into_tensor)
reduce_scatter_single = getattr(dist, "reduce_scatter_single", dist.reduce_scatter_tensor)


class Case:
    def __init__(self, group, dtype=torch.float32, rows=5, strided=False, is_async=False):
        self.group, self.dtype, self.rows = group, dtype, rows
        self.strided, self.is_async = strided, is_async
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self.ranks = range(self.size)
        self.root = rows % self.size

    def data(self, *seed, rows=None):
        """Of 1 and 2, so that every type holds every sum and product exactly."""
        generator = torch.Generator().manual_seed(hash(seed) % 2**31)
        shape = (self.rows if rows is None else rows, 3)
        values = torch.randint(1, 3, shape, generator=generator)
        return self.laid_out((values - 1 if self.dtype == torch.bool else values).to(self.dtype))

    def blank(self, rows=None):
        return self.laid_out(torch.zeros(self.rows if rows is None else rows, 3, dtype=self.dtype))

    def laid_out(self, tensor):
        return tensor.t().contiguous().t() if self.strided else tensor

    def folded(self, op, *seed):
        terms = [self.data(rank, *seed) for rank in self.ranks]
        total = functools.reduce(FOLDS.get(op, torch.add), terms)
        return total / self.size if op == "AVG" else total

    def call(self, function, *arguments):
        work = function(*arguments, group=self.group, async_op=self.is_async)
        if self.is_async:
            assert work.wait() and work.is_completed()
        else:
            assert work is None


def all_reduce(c, op="SUM"):
    tensor = c.data(c.rank)
    c.call(dist.all_reduce, tensor, getattr(ReduceOp, op))
    same(tensor, c.folded(op))


def all_reduce_coalesced(c):
    tensors = [c.data(c.rank, index) for index in range(2)]
    done = dist.all_reduce_coalesced(tensors, group=c.group, async_op=c.is_async)
    if c.is_async:
        done.wait()
    for index, tensor in enumerate(tensors):
        same(tensor, c.folded("SUM", index))


def reduce(c, op="MAX"):
    tensor = c.data(c.rank)
    c.call(dist.reduce, tensor, c.root, getattr(ReduceOp, op))
    if c.rank == c.root:
        same(tensor, c.folded(op))


def broadcast(c):
    tensor = c.data(c.rank)
    c.call(dist.broadcast, tensor, c.root)
    same(tensor, c.data(c.root))


def all_gather(c):
    outputs = [c.blank() for _ in c.ranks]
    c.call(dist.all_gather, outputs, c.data(c.rank))
    for rank in c.ranks:
        same(outputs[rank], c.data(rank))


def all_gather_unevenly(c):
    outputs = [c.blank(c.rows * rank) for rank in c.ranks]
    c.call(dist.all_gather, outputs, c.data(c.rank, rows=c.rows * c.rank))
    for rank in c.ranks:
        same(outputs[rank], c.data(rank, rows=c.rows * rank))


def all_gather_into_tensor(c):
    output = c.blank(c.rows * c.size)
    c.call(all_gather_single, output, c.data(c.rank))
    same(output, torch.cat([c.data(rank) for rank in c.ranks]))


def gather(c):
    outputs = [c.blank() for _ in c.ranks] if c.rank == c.root else None
    c.call(dist.gather, c.data(c.rank), outputs, c.root)
    for rank, output in enumerate(outputs or []):
        same(output, c.data(rank))


def scatter(c):
    output = c.blank()
    inputs = [c.data(rank) for rank in c.ranks] if c.rank == c.root else None
    c.call(dist.scatter, output, inputs, c.root)
    same(output, c.data(c.rank))


def reduce_scatter(c, op="SUM"):
    output = c.blank()
    inputs = [c.data(c.rank, rank) for rank in c.ranks]
    c.call(dist.reduce_scatter, output, inputs, getattr(ReduceOp, op))
    same(output, c.folded(op, c.rank))


def reduce_scatter_tensor(c):
    output = c.blank()
    whole = c.laid_out(torch.cat([c.data(c.rank, rank) for rank in c.ranks]))
    c.call(reduce_scatter_single, output, whole)
    same(output, c.folded("SUM", c.rank))


def all_to_all(c):
    outputs = [c.blank() for _ in c.ranks]
    c.call(dist.all_to_all, outputs, [c.data(c.rank, rank) for rank in c.ranks])
    for rank in c.ranks:
        same(outputs[rank], c.data(rank, c.rank))


def all_to_all_single(c):
    output = c.blank(c.rows * c.size)
    c.call(dist.all_to_all_single, output, torch.cat([c.data(c.rank, rank) for rank in c.ranks]))
    same(output, torch.cat([c.data(rank, c.rank) for rank in c.ranks]))

    def part(sender, receiver):
        return c.data(sender, receiver, rows=c.rows * ((sender + 2 * receiver) % 3))

    inputs = [part(c.rank, rank) for rank in c.ranks]
    expected = [part(rank, c.rank) for rank in c.ranks]
    output = c.blank(sum(map(len, expected)))
    splits = [list(map(len, parts)) for parts in (expected, inputs)]
    c.call(dist.all_to_all_single, output, c.laid_out(torch.cat(inputs)), *splits)
    same(output, torch.cat(expected))


def barrier(c):
    c.call(dist.barrier)


def send_and_recv(c):
    if c.size == 1:
        return
    after, before = (c.rank + 1) % c.size, (c.rank - 1) % c.size
    sends = [dist.isend(c.data(c.rank, tag), after, c.group, tag) for tag in (1, 2, 2)]
    for tag in 2, 1, 2:
        output = c.blank()
        assert dist.recv(output, before, c.group, tag) == before
        same(output, c.data(before, tag))
    for send in sends:
        send.wait()

    output = c.blank()
    batch = [
        dist.P2POp(dist.irecv, output, after, c.group),
        dist.P2POp(dist.isend, c.data(c.rank), before, c.group),
    ]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(output, c.data(after))

    if c.rank != 0:
        dist.send(c.data(c.rank), 0, c.group, 3)
    senders = set()
    while c.rank == 0 and senders != set(c.ranks[1:]):
        sender = dist.recv(output, None, c.group, 3)
        same(output, c.data(sender))
        senders.add(sender)
    dist.barrier(c.group)


def objects(c):
    gathered = [None] * c.size
    dist.all_gather_object(gathered, {"rank": "x" * c.rank}, c.group)
    assert gathered == [{"rank": "x" * rank} for rank in c.ranks]
    sent = [c.rank, "text"]
    dist.broadcast_object_list(sent, c.root, c.group)
    assert sent == [c.root, "text"]
    dist.gather_object(c.rank, gathered if c.rank == 0 else None, 0, c.group)
    assert c.rank != 0 or gathered == list(c.ranks)
    dist.scatter_object_list(sent, [[rank] * rank for rank in c.ranks], c.root, c.group)
    assert sent[0] == [c.rank] * c.rank


# Every version of Gloo has the first list.
COMMON = [all_reduce, reduce, broadcast, all_gather, gather, scatter, all_to_all_single]
COMMON += [all_reduce_coalesced, barrier, send_and_recv, objects]
OTHERS = [all_gather_into_tensor, reduce_scatter, reduce_scatter_tensor, all_to_all]


def reductions():
    for dtype, op in itertools.product([*INTEGERS, *REALS, torch.bool], [*FOLDS, "AVG"]):
        if op != "AVG" if dtype not in REALS else op[0] != "B":
            yield dtype, op
    yield torch.complex64, "SUM"


def with_gloo(operation, case, *arguments):
    try:
        operation(case, *arguments)
    except (RuntimeError, ValueError, NotImplementedError) as error:
        if not re.search(GLOO_LACKS, str(error)):
            raise
        return False
    return True


def subgroups(rank, size):
    members = [[other for other in range(size) if other % 2 == parity] for parity in (0, 1)]
    own = [dist.new_group(ranks) for ranks in members if ranks][rank % 2]
    assert dist.get_backend(own) == "isomem"
    tensor = torch.tensor([rank])
    dist.all_reduce(tensor, group=own)
    assert tensor.item() == sum(members[rank % 2])
    tensor = torch.tensor([rank])
    dist.broadcast(tensor, members[rank % 2][-1], own)
    assert tensor.item() == members[rank % 2][-1]
    dist.destroy_process_group(own)


def queued(c):
    """Calls that are still queued keep their order, also before one that waits."""
    tensors = [c.data(c.rank, index, rows=100000 if index % 3 == 0 else 1) for index in range(7)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    all_reduce(c)
    for index, work in reversed(list(enumerate(works))):
        c.rows = len(tensors[index])
        same(work.get_future().wait()[0], c.folded("SUM", index))
        assert work.is_success() and work.result()[0] is tensors[index]


def operations(rank, size, folder):
    start(rank, size, folder)
    forms = [{}, {"rows": 0}, {"strided": True, "is_async": True, "dtype": torch.int16}]
    forms += [{"rows": 120001 // size, "is_async": size % 2 == 0}]
    for operation, form in itertools.product([*COMMON, *OTHERS, all_gather_unevenly], forms):
        operation(Case(None, **form))
    for dtype, op in reductions():
        all_reduce(Case(None, dtype), op)
    for operation in all_reduce, reduce, reduce_scatter:
        operation(Case(None, strided=True), "AVG")
    with torch.inference_mode():
        all_reduce(Case(None, strided=True, is_async=True, rows=100000))
    queued(Case(None))
    subgroups(rank, size)

    if size in (2, 3):
        gloo = dist.new_group(backend="gloo")
        for operation in COMMON:
            operation(Case(gloo))
        lacking = [each.__name__ for each in OTHERS if not with_gloo(each, Case(gloo))]
        agreed = sum(with_gloo(all_reduce, Case(gloo, dtype), op) for dtype, op in reductions())
        assert agreed >= 40
        if rank == 0:
            print(
                f"  Gloo has {agreed} of {len(list(reductions()))} reductions, and lacks {lacking}"
            )
    if size % 2 == 0:
        dist.destroy_process_group()


for ranks in 1, 2, 3, 8:
    run_ranks(ranks, operations)
if isomem.has_network():
    run_ranks(2, operations, per_host=1)
    run_ranks(5, operations, per_host=3)
