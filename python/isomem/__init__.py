"""Symmetric memory and collectives for CPUs: shared memory on a host, and UCX between hosts.

`isomem.torch` is the back end for torch.distributed, and `isomem.cann` has CANN SHMEM's calls.
"""

from isomem._library import Error, InvalidError, PeerError, TimedOutError, has_network, version

__version__ = version()

__all__ = ["Error", "InvalidError", "PeerError", "TimedOutError", "__version__", "has_network"]
