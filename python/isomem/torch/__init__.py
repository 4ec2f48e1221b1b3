"""Importing this registers the torch.distributed back end "isomem", for CPU tensors.

import isomem.torch
torch.distributed.init_process_group("isomem")
"""

import inspect

from torch.distributed import Backend

from isomem.torch._process_group import ProcessGroup

__all__ = ["ProcessGroup"]

if "devices" in inspect.signature(Backend.register_backend).parameters:
    Backend.register_backend("isomem", ProcessGroup, devices=["cpu"])
else:
    Backend.register_backend("isomem", ProcessGroup)
