"""The methods that torch.distributed calls, under the names of all its versions."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch._C import _distributed_c10d as c10d
from torch.distributed import distributed_c10d

from isomem._group import Group, Letter, Store
from isomem._library import constant
from isomem.torch._operation import Operation
from isomem.torch._work import CollectiveWork, LetterWork, future_of, nanoseconds

_BARRIER = constant("BARRIER")
_BROADCAST = constant("BROADCAST")
_ALLREDUCE = constant("ALLREDUCE")
_REDUCE = constant("REDUCE")
_REDUCE_SCATTER = constant("REDUCE_SCATTER")
_ALLGATHER = constant("ALLGATHER")
_ALLGATHER_VARYING = constant("ALLGATHER_VARYING")
_GATHER = constant("GATHER")
_SCATTER = constant("SCATTER")
_ALLTOALL = constant("ALLTOALL")

# Up to so many bytes, a call takes less time than handing it to the worker does.
_SHORT = 1 << 20
_ANY_RANK = -1
_FRONT_END = vars(distributed_c10d)
# Before, C++ code needs a Work of PyTorch's own, whose wait hides a failure. So its calls block.
_CPP_KEEPS_WORK = torch.__version__ >= "2.7"

Tensors = list[Tensor]


def _listed(tensors: Tensors | Tensor) -> Tensors:
    return [tensors] if isinstance(tensors, Tensor) else tensors


class ProcessGroup(c10d.ProcessGroup):
    """What init_process_group("isomem") and new_group return."""

    def __init__(self, store: Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._group = Group(store, rank, size, nanoseconds(timeout))
        self._finished = CollectiveWork(self._group, [], None)
        self._names = {"name": "", "description": ""}
        weakref.finalize(self, self._group.close).atexit = False

    def _start(self, operation: Operation, options: Any) -> Any:
        """Called by the methods themselves, since it looks at their caller.

        In older versions only the caller's own `async_op` tells whether it will wait.
        """
        operation.timeout = nanoseconds(getattr(options, "timeout", None))
        caller = sys._getframe(1).f_back
        from_front_end = caller is not None and caller.f_globals is _FRONT_END
        is_async = caller.f_locals.get("async_op") if caller and from_front_end else None
        if is_async or (is_async is None and _CPP_KEEPS_WORK):
            done = self._group.start(operation, operation.size <= _SHORT)
            return CollectiveWork(self._group, operation.result, done)
        self._group.run(operation)
        if is_async is None:
            return c10d._create_work_from_future(future_of(operation.result, None))
        return self._finished

    def _rank(self, operation: Operation, role: str, rank: int) -> int:
        if not 0 <= rank < self._group.size:
            raise operation.refusal(f"the {role} is {rank}; pass 0 to {self._group.size - 1}")
        return rank

    def _root(self, operation: Operation, options: Any) -> int:
        return self._rank(operation, "root", getattr(options, "rootRank", options or 0))

    @staticmethod
    def _only(operation: Operation, items: Sequence[Any]) -> Any:
        if len(items) != 1:
            raise operation.refusal(f"it takes one tensor for each rank, not {len(items)}")
        return items[0]

    def barrier(self, opts: Any = None) -> Any:
        operation = Operation(b"barrier", [])
        operation.add(_BARRIER)
        return self._start(operation, opts)

    def broadcast(self, tensors: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"broadcast", _listed(tensors))
        root = self._root(operation, opts)
        tensor = self._only(operation, operation.result)
        part = operation.read(tensor) if root == self._group.rank else operation.write(tensor)
        operation.add(_BROADCAST, [part], root=root)
        return self._start(operation, opts)

    def _add_allreduce(self, operation: Operation, tensor: Tensor, opts: Any) -> None:
        parts = [operation.write(tensor)]
        operation.add(_ALLREDUCE, parts, parts, operation.reduction(tensor, opts, self._group.size))

    def allreduce(self, tensors: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"all_reduce", _listed(tensors))
        self._add_allreduce(operation, self._only(operation, operation.result), opts)
        return self._start(operation, opts)

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"all_reduce", tensors)
        for tensor in tensors:
            self._add_allreduce(operation, tensor, opts)
        return self._start(operation, opts)

    def reduce(self, tensors: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"reduce", _listed(tensors))
        root = self._root(operation, opts)
        tensor = self._only(operation, operation.result)
        is_root = root == self._group.rank
        parts = [operation.write(tensor) if is_root else operation.read(tensor)]
        reduction = operation.reduction(tensor, opts, self._group.size if is_root else 1)
        operation.add(_REDUCE, parts if is_root else [], parts, reduction, root)
        return self._start(operation, opts)

    def _add_allgather(self, operation: Operation, outputs: Tensors, tensor: Tensor) -> None:
        operation.check_alike(tensor, outputs, self._group.size)
        dests = [operation.write(output) for output in outputs]
        source = operation.read(tensor)
        is_even = all(size == source[1] for _, size in dests)
        operation.add(_ALLGATHER if is_even else _ALLGATHER_VARYING, dests, [source])

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"all_gather", [])
        operation.result = self._only(operation, outputs)
        self._add_allgather(operation, operation.result, self._only(operation, inputs))
        return self._start(operation, opts)

    def allgather_coalesced(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"all_gather", [tensor for row in outputs for tensor in row])
        if any(len(row) != len(inputs) for row in outputs):
            raise operation.refusal(f"each rank's list of outputs needs {len(inputs)} tensors")
        for index, tensor in enumerate(inputs):
            self._add_allgather(operation, [row[index] for row in outputs], tensor)
        return self._start(operation, opts)

    def _check_whole(self, operation: Operation, whole: Tensor, share: Tensor) -> None:
        operation.check_alike(share, [whole], 1)
        if whole.numel() != share.numel() * self._group.size:
            raise operation.refusal(
                f"{whole.numel()} elements are not {self._group.size} times {share.numel()}"
            )

    def _allgather_into(self, outputs: Tensors, inputs: Tensors) -> Operation:
        operation = Operation(b"all_gather", outputs)
        for output, tensor in zip(outputs, inputs):
            self._check_whole(operation, output, tensor)
            dests = operation.split(operation.write(output), output, [], self._group.size)
            operation.add(_ALLGATHER, dests, [operation.read(tensor)])
        return operation

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> Any:
        return self._start(self._allgather_into([output], [tensor]), opts)

    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> Any:
        return self._start(self._allgather_into(outputs, inputs), opts)

    def reduce_scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any = None) -> Any:
        operation = Operation(b"reduce_scatter", outputs)
        output, tensors = self._only(operation, outputs), self._only(operation, inputs)
        operation.check_alike(output, tensors, self._group.size)
        dests = [operation.write(output)]
        reduction = operation.reduction(output, opts, self._group.size)
        operation.add(_REDUCE_SCATTER, dests, [operation.read(each) for each in tensors], reduction)
        return self._start(operation, opts)

    def _reduce_scatter_from(self, outputs: Tensors, inputs: Tensors, opts: Any) -> Operation:
        operation = Operation(b"reduce_scatter", outputs)
        for output, tensor in zip(outputs, inputs):
            self._check_whole(operation, tensor, output)
            dests = [operation.write(output)]
            reduction = operation.reduction(output, opts, self._group.size)
            sources = operation.split(operation.read(tensor), tensor, [], self._group.size)
            operation.add(_REDUCE_SCATTER, dests, sources, reduction)
        return operation

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> Any:
        return self._start(self._reduce_scatter_from([output], [tensor], opts), opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> Any:
        return self._start(self._reduce_scatter_from(outputs, inputs, opts), opts)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"gather", [])
        root = self._root(operation, opts)
        tensor = self._only(operation, inputs)
        if root == self._group.rank:
            operation.result = self._only(operation, outputs)
            operation.check_alike(tensor, operation.result, self._group.size)
        dests = [operation.write(output) for output in operation.result]
        operation.add(_GATHER, dests, [operation.read(tensor)], root=root)
        return self._start(operation, opts)

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any = None) -> Any:
        operation = Operation(b"scatter", outputs)
        root = self._root(operation, opts)
        output = self._only(operation, outputs)
        tensors = []
        if root == self._group.rank:
            tensors = self._only(operation, inputs)
            operation.check_alike(output, tensors, self._group.size)
        sources = [operation.read(tensor) for tensor in tensors]
        operation.add(_SCATTER, [operation.write(output)], sources, root=root)
        return self._start(operation, opts)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Any:
        operation = Operation(b"all_to_all", outputs)
        for tensors in outputs, inputs:
            operation.check_alike((outputs + inputs)[0], tensors, self._group.size)
        dests = [operation.write(output) for output in outputs]
        operation.add(_ALLTOALL, dests, [operation.read(tensor) for tensor in inputs])
        return self._start(operation, opts)

    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_rows: Sequence[int],
        input_rows: Sequence[int],
        opts: Any = None,
    ) -> Any:
        operation = Operation(b"all_to_all", [output])
        operation.check_alike(tensor, [output], 1)
        dests = operation.split(operation.write(output), output, output_rows, self._group.size)
        sources = operation.split(operation.read(tensor), tensor, input_rows, self._group.size)
        operation.add(_ALLTOALL, dests, sources)
        return self._start(operation, opts)

    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def _post(self, tensors: Tensors, sends: bool, rank: int | None, tag: int) -> LetterWork:
        operation = Operation(b"send" if sends else b"recv", tensors)
        tensor = self._only(operation, tensors)
        part = operation.read(tensor) if sends else operation.write(tensor)
        letter = Letter(operation)
        peer = _ANY_RANK if rank is None else self._rank(operation, "rank", rank)
        self._group.post(letter, sends, part, peer, tag)
        return LetterWork(self._group, operation, letter)

    def send(self, tensors: Tensors, rank: int, tag: int = 0) -> LetterWork:
        return self._post(tensors, True, rank, tag)

    def recv(self, tensors: Tensors, rank: int, tag: int = 0) -> LetterWork:
        return self._post(tensors, False, rank, tag)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> LetterWork:
        return self._post(tensors, False, None, tag)

    def shutdown(self) -> None:
        self._group.close()

    def abort(self) -> None:
        self._group.abort("aborted the group")
        self._group.close()

    def set_timeout(self, timeout: timedelta) -> None:
        self._group.timeout = nanoseconds(timeout)

    def _start_coalescing(self, *_: Any) -> None:
        """Calls start one by one, and need no bracket."""

    def _end_coalescing(self, *_: Any) -> CollectiveWork:
        return CollectiveWork(self._group, [], self._group.start(Operation(b"", []), False))

    # PyTorch's C++ code calls these; by itself it would look for a back end of its own.

    def getBackendName(self) -> str:  # noqa: N802
        return "isomem"

    def getGroupName(self) -> str:  # noqa: N802
        return self._names["name"]

    def setGroupName(self, name: str) -> None:  # noqa: N802
        self._names["name"] = name

    def getGroupDesc(self) -> str:  # noqa: N802
        return self._names["description"]

    def setGroupDesc(self, description: str) -> None:  # noqa: N802
        self._names["description"] = description

    name = _get_backend_name = getBackendName
    _set_group_name = setGroupName
    _set_group_desc = setGroupDesc
    group_name = property(getGroupName)
    group_desc = property(getGroupDesc)
