"""Times with too few digits, as some loggers write them and as a spreadsheet saves them."""

from collections.abc import Iterator

import numpy as np

from edge_agent.errors import UserError
from edge_agent.records import Floats
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.tables.blocks import Block

SHARED = 0.3  # of the rows; fewer that repeat a time are a logger's hiccups
LEAST_ROWS = 10
_ADVICE = "If a spreadsheet saved it, give the time column the format 0.000 and save it again from the original"


def refined(file: RecordingFile, blocks: Iterator[Block]) -> Iterator[Block]:
    """Spreads the rows of each whole second over it, and refuses times that are coarser still."""
    fine = whole_seconds = False
    for block in blocks:
        if not (fine or whole_seconds):
            step = _shortest_step(block)
            fine = step < 0.999
            if not fine and _crowded(block):
                if step > 1.001:
                    raise UserError(
                        f"{file}: {np.sum(block.times == block.times[0]):,} rows share the time "
                        f"{block.times[0]:.12g} s, so the times have lost their digits. {_ADVICE}"
                    )
                whole_seconds = True
                file.warn(f"its times are whole seconds, so the rows of each are spread evenly over it. {_ADVICE}")
        yield block._replace(times=_spread(block.times)) if whole_seconds else block


def _shortest_step(block: Block) -> float:
    """Of a block with only one time, the least that the step to the next block can be."""
    steps = np.diff(block.times)
    return float(steps[steps > 0].min() if steps.any() else block.until - block.times[-1] or np.inf)


def _crowded(block: Block) -> bool:
    """Whether a column keeps changing while the time stands still. Rows of one signal each may well share a time."""
    if np.count_nonzero(block.times[1:] == block.times[:-1]) < max(SHARED * len(block.times), LEAST_ROWS):
        return False
    for values in block.values.values():
        known = np.isfinite(values)
        shared = np.diff(block.times[known]) == 0
        if shared.sum() >= SHARED * len(shared) and np.diff(values[known])[shared].any():
            return True
    return False


def _spread(times: Floats) -> Floats:
    _, firsts, which, counts = np.unique(times, return_index=True, return_inverse=True, return_counts=True)
    return np.asarray(times + (np.arange(len(times)) - firsts[which]) / counts[which])
