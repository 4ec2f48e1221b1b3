"""Times torch.distributed.all_reduce, in place on a tensor that was just filled. Prints CSV.

oshrun -n 2 python3 all_reduce.py STORE_FILE BACKEND SECONDS TYPE:SIZES...
"""

import argparse
import os
import re
import sys
import time

import torch
import torch.distributed as dist

import isomem.torch  # noqa: F401 (registers the back end)

BATCHES = 5
TYPES = {"float": torch.float32, "bfloat16": torch.bfloat16}
UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20}


def points(request: str) -> list:
    name, _, sizes = request.partition(":")
    found = [re.fullmatch(r"([1-9]\d*)([KM]?)", size) for size in sizes.split(",")]
    if name not in TYPES or not all(found):
        raise argparse.ArgumentTypeError(f"{request!r} is not like float:4K,1M or bfloat16:16K")
    return [(name, int(size[1]) * UNITS[size[2]]) for size in found]


def time_batch(tensor: torch.Tensor, count: int) -> float:
    """The slowest rank's time for the calls alone, so that all ranks decide alike."""
    elapsed = 0.0
    dist.barrier()
    for number in range(count):
        tensor.fill_(number % 2 + 1)
        start = time.perf_counter()
        dist.all_reduce(tensor)
        elapsed += time.perf_counter() - start
    if not tensor.eq(((count - 1) % 2 + 1) * dist.get_world_size()).all():
        sys.exit("FAILED: the result is wrong")
    slowest = torch.tensor(elapsed, dtype=torch.float64)
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return slowest.item()


def best_time(tensor: torch.Tensor, seconds: float) -> float:
    count = 1
    time_batch(tensor, count)
    while time_batch(tensor, count) < seconds / BATCHES / 2:
        count *= 2
    return min(time_batch(tensor, count) for _ in range(BATCHES)) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="a new file")
    parser.add_argument("backend", choices=["isomem", "gloo"])
    parser.add_argument("seconds", type=float, help="for each type and size")
    parser.add_argument("requests", type=points, nargs="+")
    options = parser.parse_args()
    rank, ranks = int(os.environ["ISOMEM_PE"]), int(os.environ["ISOMEM_NPES"])
    torch.set_num_threads(1)
    store = dist.FileStore(options.store, ranks)
    dist.init_process_group(options.backend, store=store, rank=rank, world_size=ranks)
    for name, size in (point for request in options.requests for point in request):
        dtype = TYPES[name]
        if (options.backend, dtype) == ("gloo", torch.bfloat16) and torch.__version__ < "2.1":
            continue  # that Gloo lacks the type
        tensor = torch.empty(size * 8 // torch.finfo(dtype).bits, dtype=dtype)
        nanoseconds = best_time(tensor, options.seconds) * 1e9
        if rank == 0:
            print(f"{name},{size},{ranks},{nanoseconds:.3f}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
