"""A model, not a measurement, of an iteration of CG with multigrid on one GPU for each rank."""

import math
from collections.abc import Iterator
from typing import Any

# Microseconds, fitted to the solve phases of twelve systems on one H200, which they give to 20%.
PER_LEVEL, PER_ENTRY, PER_ROW = 45, 7.8e-6, 6.4e-5
# Assumed, in microseconds and bytes: the host's wait for its GPU, a message, and the network.
WAIT, LATENCY, BANDWIDTH = 10, 3, 25e3
EXCHANGES, REDUCTIONS = 6, 4
"""Of a level in a cycle, and of an iteration."""


def described(levels: list[Any]) -> Iterator[str]:
    """What each level was counted to send, and the time that the model gives. It has no overlap."""
    yield "level        rows  ranks  messages       bytes    work, µs  messages, µs"
    all_work, all_talk = 0.0, 0.0
    for depth, level in enumerate(levels):
        work = PER_LEVEL + (PER_ENTRY * level.entries + PER_ROW * level.rows) / level.ranks
        waits = min(level.messages, EXCHANGES)
        talk = waits * WAIT + level.messages * LATENCY + level.bytes / BANDWIDTH
        all_work, all_talk = all_work + work, all_talk + talk
        counts = f"{depth:5}{level.rows:12}{level.ranks:7}{level.messages:10}{level.bytes:12}"
        yield f"{counts}{work:12.0f}{talk:14.0f}"
    if (ranks := levels[0].ranks) > 1:
        all_talk += REDUCTIONS * (WAIT + LATENCY * math.log2(ranks))
    yield f"Modelled on GPUs, with its reductions: {all_work:.0f} + {all_talk:.0f} µs an iteration"
