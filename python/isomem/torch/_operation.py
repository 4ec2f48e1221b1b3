"""From tensors to the addresses, types and operations that the library takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from isomem._group import Collective, Part
from isomem._library import InvalidError, constant

_INTEGERS = {
    "int8": "INT8",
    "int16": "INT16",
    "int32": "INT32",
    "int64": "INT64",
    "uint8": "UINT8",
    "uint16": "UINT16",
    "uint32": "UINT32",
    "uint64": "UINT64",
}
_REALS = {"float16": "HALF", "bfloat16": "BFLOAT16", "float32": "FLOAT", "float64": "DOUBLE"}
_COMPLEXES = {"complex64": "COMPLEX_FLOAT", "complex128": "COMPLEX_DOUBLE"}
_ORDERED = {"SUM": "SUM", "PRODUCT": "PROD", "MIN": "MIN", "MAX": "MAX"}
_BITWISE = {"BAND": "AND", "BOR": "OR", "BXOR": "XOR"}

# The library's type and operation, by PyTorch's. Older versions lack some types.
_REDUCTIONS = {
    (getattr(torch, dtype), int(getattr(ReduceOp.RedOpType, op))): (constant(ours), constant(how))
    for types, ops in [
        (_INTEGERS, {**_ORDERED, **_BITWISE}),
        (_REALS, {**_ORDERED, "AVG": "SUM"}),
        (_COMPLEXES, {"SUM": "SUM", "PRODUCT": "PROD", "AVG": "SUM"}),
        ({"bool": "UINT8"}, {**_ORDERED, **_BITWISE, "SUM": "OR", "PRODUCT": "AND"}),
    ]
    for dtype, ours in types.items()
    if hasattr(torch, dtype)
    for op, how in ops.items()
}
_SUM = ReduceOp.RedOpType.SUM
_AVG = int(ReduceOp.RedOpType.AVG)


class Operation(Collective):
    """A call on tensors. Those that are not contiguous take part through a copy."""

    def __init__(self, name: bytes, result: list[Tensor]) -> None:
        super().__init__(name)
        self.result = result
        self.size = 0  # of all parts
        self._tensors: list[Tensor] = []
        self._last_steps: list[Callable[[], object]] = []

    def refusal(self, reason: str) -> InvalidError:
        return InvalidError(f"isomem: {self.name.decode()}: {reason}")

    def _plain(self, tensor: Tensor) -> Tensor:
        if type(tensor) is not Tensor and hasattr(tensor, "trigger_wait"):
            tensor = tensor.trigger_wait()  # the result of a functional collective
        if not tensor.is_cpu or tensor.layout is not torch.strided:
            raise self.refusal(
                f"a tensor is on {tensor.device} with layout {tensor.layout}; "
                "pass dense tensors on the CPU"
            )
        return tensor

    def _part(self, tensor: Tensor) -> Part:
        size = tensor.numel() * tensor.element_size()
        address = tensor.data_ptr()
        if size and not address:
            raise self.refusal(f"a {type(tensor).__name__} has no memory; pass a plain tensor")
        self._tensors.append(tensor)
        self.size += size
        return address, size

    def _dense(self, tensor: Tensor) -> Tensor:
        if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
            return tensor
        return tensor.detach().resolve_conj().resolve_neg().contiguous()

    def read(self, tensor: Tensor) -> Part:
        return self._part(self._dense(self._plain(tensor)))

    def write(self, tensor: Tensor) -> Part:
        """The part holds the tensor's values at first, so it can be read too."""
        tensor = self._plain(tensor)
        dense = self._dense(tensor)
        if dense is not tensor:
            self._last_steps.append(lambda: tensor.data.copy_(dense))
        return self._part(dense)

    def split(self, part: Part, tensor: Tensor, rows: Sequence[int], ranks: int) -> list[Part]:
        """Each rank's part of the tensor: so many rows, or with no `rows` an equal share."""
        address, size = part
        if not rows:
            if tensor.numel() % ranks:
                raise self.refusal(
                    f"{tensor.numel()} elements do not divide equally among {ranks} ranks"
                )
            return [(address + rank * (size // ranks), size // ranks) for rank in range(ranks)]
        if len(rows) != ranks or min(rows) < 0 or tensor.shape[:1] != (sum(rows),):
            raise self.refusal(
                f"the split sizes {list(rows)} do not divide a tensor of shape "
                f"{list(tensor.shape)} among {ranks} ranks"
            )
        row_size = size // max(sum(rows), 1)
        parts = []
        for count in rows:
            parts.append((address, count * row_size))
            address += count * row_size
        return parts

    def reduction(self, tensor: Tensor, options: Any, averaged_over: int) -> tuple[int, int]:
        """Follows the `write` of the result, of which `averaged_over` is 1 on ranks without one."""
        op = _SUM if options is None else getattr(options, "reduceOp", options)
        op = getattr(op, "op", op)
        number = int(op)
        found = _REDUCTIONS.get((tensor.dtype, number))
        if found is None:
            raise self.refusal(f"{op.name} cannot reduce {tensor.dtype}; convert the tensor")
        if number == _AVG and averaged_over > 1:
            self._last_steps.append(lambda: tensor.data.div_(averaged_over))
        return found

    def check_alike(self, tensor: Tensor, others: Sequence[Tensor], count: int) -> None:
        if len(others) != count:
            raise self.refusal(f"a list has {len(others)} tensors, where {count} are due")
        for other in others:
            if other.dtype != tensor.dtype:
                raise self.refusal(f"tensors of {tensor.dtype} and {other.dtype} are mixed")

    def finish(self) -> None:
        if self._last_steps:
            with torch.inference_mode():  # in which every kind of tensor may be changed
                for step in self._last_steps:
                    step()
            self._last_steps.clear()
