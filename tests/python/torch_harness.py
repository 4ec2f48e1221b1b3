import os
from datetime import timedelta

import torch
import torch.distributed as dist

import isomem.torch  # noqa: F401

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.set_num_threads(1)


def start(rank, size, folder, store="store"):
    store = dist.FileStore(str(folder / store), -1)
    timeout = timedelta(seconds=90)
    dist.init_process_group("isomem", store=store, rank=rank, world_size=size, timeout=timeout)


def same(actual, expected):
    assert actual.dtype == expected.dtype and torch.equal(actual, expected), (actual, expected)
