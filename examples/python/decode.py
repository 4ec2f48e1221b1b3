"""Decodes with a tensor-parallel transformer, over isomem and over Gloo, and compares the speeds.

torchrun --nproc_per_node 2 decode.py

The weights are random. Each rank holds a share of every layer's attention heads and hidden units,
so each token takes two small all-reduces for each layer.
"""

import argparse
import sys
import time

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.functional import gelu, layer_norm

import isomem.torch  # noqa: F401 (registers the back end)

HEAD_SIZE, VOCABULARY, WARM_UP = 64, 1024, 4


def weights(rows: int, columns: int) -> Tensor:
    return torch.randn(rows, columns) / columns**0.5


class Layer:
    """This rank's share of one layer, with its cache of keys and values."""

    def __init__(self, width: int, heads: int, tokens: int) -> None:
        share = heads * HEAD_SIZE
        self.into_attention = weights(3 * share, width)
        self.from_attention = weights(width, share)
        self.into_hidden = weights(4 * share, width)
        self.from_hidden = weights(width, 4 * share)
        self.cache = torch.zeros(2, heads, tokens, HEAD_SIZE)

    def forward(self, state: Tensor, position: int, group: dist.ProcessGroup) -> Tensor:
        mixed = (self.into_attention @ layer_norm(state, state.shape)).view(3, -1, 1, HEAD_SIZE)
        self.cache[:, :, position : position + 1] = mixed[1:]
        keys, values = self.cache[:, :, : position + 1]
        attention = (mixed[0] @ keys.transpose(1, 2) / HEAD_SIZE**0.5).softmax(-1)
        change = self.from_attention @ (attention @ values).flatten()
        dist.all_reduce(change, group=group)
        state = state + change

        change = self.from_hidden @ gelu(self.into_hidden @ layer_norm(state, state.shape))
        dist.all_reduce(change, group=group)
        return state + change


def decode(layers: list, embedding: Tensor, count: int, group: dist.ProcessGroup) -> list:
    tokens = [0]
    for position in range(count):
        state = embedding[tokens[-1]]
        for layer in layers:
            state = layer.forward(state, position, group)
        tokens.append(int((embedding @ state).argmax()))
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=8)
    parser.add_argument("--heads", type=int, default=8, help=f"each {HEAD_SIZE} wide")
    parser.add_argument("--tokens", type=int, default=64)
    options = parser.parse_args()
    if min(options.layers, options.heads, options.tokens) < 1:
        parser.error("each number must be at least 1")
    dist.init_process_group("isomem")
    rank, size = dist.get_rank(), dist.get_world_size()
    if options.heads % size:
        parser.error(f"{options.heads} heads do not divide among {size} ranks")

    width = options.heads * HEAD_SIZE
    torch.manual_seed(0)
    embedding = weights(VOCABULARY, width)
    torch.manual_seed(1 + rank)
    room = max(options.tokens, WARM_UP)
    layers = [Layer(width, options.heads // size, room) for _ in range(options.layers)]

    results = []
    for backend in "isomem", "gloo":
        group = dist.new_group(backend=backend)
        decode(layers, embedding, WARM_UP, group)
        start = time.perf_counter()
        results.append(decode(layers, embedding, options.tokens, group))
        if rank == 0:
            print(f"{backend}: {options.tokens / (time.perf_counter() - start):.1f} tokens/s")
    dist.destroy_process_group()
    if results[0] != results[1]:
        sys.exit("the two back ends gave different tokens")


if __name__ == "__main__":
    main()
