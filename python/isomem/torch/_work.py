"""What an asynchronous call returns."""

from __future__ import annotations

import concurrent.futures
import threading
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from isomem._group import Group, Letter
from isomem._library import TimedOutError
from isomem.torch._operation import Operation


def nanoseconds(timeout: timedelta | None) -> int:
    """0 for none, which PyTorch writes as zero or less."""
    if timeout is None or timeout.days < 0:
        return 0
    return min(int(timeout.total_seconds() * 1e9), 2**62)


def future_of(result: list[Tensor], done: concurrent.futures.Future[None] | None) -> Any:
    future = torch.futures.Future()
    if done is None:
        future.set_result(result)
        return future
    # C++ code takes what set_exception stores for a result. It does see a callback's exception.
    checked = future.then(lambda _: done.result() or result)
    done.add_done_callback(lambda _: future.set_result(None))
    return checked


class _Work(c10d.Work):
    def __init__(self, result: list[Tensor]) -> None:
        super().__init__()
        self._result = result

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        try:
            if self.is_completed():
                self.wait()
        except Exception as error:
            return error
        return None

    def result(self) -> list[Tensor]:
        return self._result

    def synchronize(self) -> None:
        """There is no device to order."""


class CollectiveWork(_Work):
    def __init__(
        self, group: Group, result: list[Tensor], done: concurrent.futures.Future[None] | None
    ) -> None:
        super().__init__(result)
        self._group = group
        self._done = done

    def wait(self, timeout: timedelta | None = None) -> bool:
        if self._done is not None:
            seconds = nanoseconds(timeout) / 1e9 or None
            try:
                self._group.wait(self._done, seconds)
            except concurrent.futures.TimeoutError:
                raise TimedOutError(f"isomem: the call is not done after {seconds} s") from None
        return True

    def is_completed(self) -> bool:
        return self._done is None or self._done.done()

    def get_future(self) -> Any:
        return future_of(self._result, self._done)


class LetterWork(_Work):
    def __init__(self, group: Group, operation: Operation, letter: Letter) -> None:
        super().__init__(operation.result)
        self._group = group
        self._operation = operation
        self._letter = letter
        self._has_succeeded = False

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not self._has_succeeded:
            self._group.await_letter(self._letter, nanoseconds(timeout))
            self._operation.finish()
            self._has_succeeded = True
        return True

    def is_completed(self) -> bool:
        done = self._letter.is_done()
        if done:
            self._operation.finish()
        return done

    def get_future(self) -> Any:
        done: concurrent.futures.Future[None] = concurrent.futures.Future()

        def settle() -> None:
            try:
                self.wait()
            except Exception as error:
                done.set_exception(error)
            else:
                done.set_result(None)

        threading.Thread(target=settle, name="isomem", daemon=True).start()
        return future_of(self._result, done)

    def _source_rank(self) -> int:
        return self._letter.sender()

    source_rank = _source_rank
