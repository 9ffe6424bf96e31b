"""Drive tables, and other people's exports through a profile."""

from collections.abc import Iterator

import numpy as np

from edge_agent.records import Samples, Series
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.tables.blocks import ColumnReader, label_reader, read_blocks, require_rows
from edge_agent.sources.tables.clock import Clock
from edge_agent.sources.tables.coarse import refined
from edge_agent.sources.tables.columns import Columns, is_export
from edge_agent.sources.tables.layout import SUFFIXES, require_text
from edge_agent.vehicles import Profile
from edge_agent.vocabulary import INTENTIONS, TARGETS, UNBIASED


def recognizes(file: RecordingFile) -> bool:
    return file.suffix in SUFFIXES or Columns(file, None).header() is not None


def read(file: RecordingFile, profile: Profile | None, targets: bool = False) -> Iterator[Samples]:
    """With `targets`, also the label columns: a value for every row, NaN where it is unknown."""
    require_text(file)
    columns = Columns(file, profile)
    layout = columns.layout()
    signals = columns.signals(layout)
    labels = {name: column for name in TARGETS if targets and (column := layout.find(file, name)) is not None}
    special: dict[int, ColumnReader] = {labels["intention"]: label_reader(INTENTIONS)} if "intention" in labels else {}
    numeric = {*labels.values(), *(column for signal in signals for column in signal.places.values())}
    clock = Clock(file, layout, columns.form, move_trips=True)
    blocks = read_blocks(
        file, layout, clock, sorted(numeric - set(special)), special=special, decimal=columns.form.decimal
    )
    exported = is_export(layout)
    for until, times, cells in require_rows(file, refined(file, blocks)):
        series = [Series("table", name, times, cells[column]) for name, column in labels.items()]
        for signal in signals:
            values = signal.values(cells)
            if (known := np.isfinite(values)).any():
                series.append(Series(signal.source, signal.name, times[known], values[known]))
        if exported:
            series.append(Series("table", UNBIASED, times, np.ones(len(times))))
        yield Samples(until, series)
