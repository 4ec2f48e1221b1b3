"""Trains a small classifier with DistributedDataParallel, and prints its loss.

torchrun --nproc_per_node 2 train.py [--backend gloo]
"""

import argparse

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import isomem.torch  # noqa: F401 (registers the back end)

FEATURES, WIDTH, CLASSES, BATCH = 32, 256, 10, 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["isomem", "gloo"], default="isomem")
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()
    dist.init_process_group(options.backend)

    torch.manual_seed(0)
    teacher = torch.randn(FEATURES, CLASSES)  # labels the data
    layers = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, CLASSES))
    model = DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    torch.manual_seed(1 + dist.get_rank())  # each rank sees data of its own
    for step in range(1, options.steps + 1):
        inputs = torch.randn(BATCH, FEATURES)
        loss = nn.functional.cross_entropy(model(inputs), (inputs @ teacher).argmax(1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step in (1, options.steps) or step % 50 == 0:
            mean = loss.detach() / dist.get_world_size()
            dist.all_reduce(mean)
            if dist.get_rank() == 0:
                print(f"step {step}: loss {mean.item():.6f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
