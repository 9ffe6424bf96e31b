"""Times the search index beside faiss's flat scan of the same labels, and with --http a real server as well."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from bench_search_clips import Drive, Labels, fleet, real_drives
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_agent.search.index import Index
from edge_agent.search.query import CLIP_STEPS, KINDS
from edge_agent.search.request import Clip, SearchRequest
from edge_agent.search.track import Track
from edge_agent.vocabulary import LABELS, STEP_HZ, label_name

DESCRIPTIONS = {
    "common descriptions": ["intention=following", "action=straight_cruise", "intention=left_turn", "action=brake"],
    "rare descriptions": [
        "intention=u_turn",
        "intention=left_turn attention=person",
        "intention=right_merge attention=bus action=right_brake",
        "action=brake then intention=left_turn attention=person",
    ],
}
EXAMPLES = 40


def clips_of(drive: Drive) -> Labels:
    """Clip × kind × step."""
    labels = np.stack([getattr(drive.timeline, kind) for kind in KINDS])
    return sliding_window_view(labels, CLIP_STEPS, axis=1)[:, ::STEP_HZ].transpose(1, 0, 2)


def one_hot(clips: Labels, camera: bool) -> NDArray[np.uint8]:
    """Without a camera the 425 bits are padded to 512, for which faiss has a much faster scan."""
    kinds = [kind for kind in KINDS if camera or kind != "attention"]
    bits = [clips[:, KINDS.index(kind), :, None] == np.arange(len(LABELS[kind]), dtype=np.int8) for kind in kinds]
    codes = np.packbits(np.hstack([each.reshape(len(clips), -1) for each in bits]), axis=1)
    return np.pad(codes, ((0, 0), (0, max(64 - codes.shape[1], 0))))


def example_request(clip: Labels) -> SearchRequest:
    rows = zip(KINDS, clip.tolist(), strict=True)
    return SearchRequest(clip=Clip(**{kind: [label_name(kind, code) for code in row] for kind, row in rows}))


def examples(drives: Sequence[Drive]) -> dict[str, Labels]:
    """Clips of a fleet that is not in the index: any, and those whose labels change most."""
    clips = np.concatenate([clips_of(drive) for drive in drives])
    clips = clips[(clips[:, :2] >= 0).all(axis=(1, 2))]
    changes = (np.diff(clips) != 0).sum(axis=(1, 2))
    rng = np.random.default_rng(0)
    return {
        "common examples": rng.choice(clips, EXAMPLES),
        "rare examples": rng.choice(clips[changes >= np.quantile(changes, 0.99)], EXAMPLES),
    }


def cpu_ms(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return 1000 * float(np.median(times))


def compare(drives: Sequence[Drive], queries: dict[str, Labels], camera: bool) -> None:
    index, start = Index(), time.thread_time()
    for drive in drives:
        index.put(drive.trip, Track.of(drive.trip.id, drive.timeline, drive.segments))
    print(f"{index.clips:,} clips in {len(drives):,} trips, indexed in {time.thread_time() - start:.2f} s")
    codes = np.concatenate([one_hot(clips_of(drive), camera) for drive in drives])
    flat = faiss.IndexBinaryFlat(8 * codes.shape[1])
    flat.add(codes)
    hashes = np.fromiter((hash(code.tobytes()) for code in codes), np.int64, len(codes))
    print(f"{len(np.unique(hashes)):,} are distinct; the flat index has {codes.shape[1]} bytes for each clip")
    del codes

    # The flat scan has no wildcards, and takes as long for any query, so an example stands in for a description.
    stand_in = one_hot(queries["common examples"][:1], camera)
    groups = {name: [(SearchRequest(query=text), stand_in) for text in texts] for name, texts in DESCRIPTIONS.items()}
    groups |= {
        name: [(example_request(clip), one_hot(clip[None], camera)) for clip in clips]
        for name, clips in queries.items()
    }
    repeats = 15 if index.clips < 1e6 else 3
    print(f"{'':22}{'ours, ms':>9}{'flat, ms':>9}{'ratio':>7}{'worst':>7}")
    for name, pairs in groups.items():
        calls = [(partial(index.search, request), partial(flat.search, code, request.top)) for request, code in pairs]
        times = np.array([[cpu_ms(call, repeats) for call in both] for both in calls])
        ours, theirs = times.mean(axis=0)
        print(f"{name:22}{ours:9.3f}{theirs:9.3f}{ours / theirs:7.2f}{times[:, 0].max() / theirs:7.2f}")
    # A differing label is two differing bits. A missing one is only one, which can make another clip the nearest.
    pairs = [pair for name in queries for pair in groups[name]]
    agree = sum(2 * index.search(request)[0].distance == flat.search(code, 1)[0].item() for request, code in pairs)
    print(f"the nearest distance is the flat scan's for {agree} of {len(pairs)} examples")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="real replayed drives")
    parser.add_argument("--attention", type=Path, help="replayed drives with a camera; otherwise the fleet has none")
    parser.add_argument("--clips", type=int, default=285_766)
    parser.add_argument("--seed", type=int, default=1, help="of the fleet and the examples")
    parser.add_argument("--http", action="store_true", help="also upload the trips, and time a server")
    arguments = parser.parse_args()
    faiss.omp_set_num_threads(1)
    real, watched = real_drives(arguments.database), real_drives(arguments.attention) if arguments.attention else []
    drives = list(fleet(real, watched, arguments.clips, arguments.seed))
    queries = examples(list(fleet(real, watched, 50_000, arguments.seed + 1)))
    compare(drives, queries, bool(watched))
    if arguments.http:
        from bench_search_http import time_server

        requests = [SearchRequest(query=text) for texts in DESCRIPTIONS.values() for text in texts]
        time_server(drives, requests + [example_request(clip) for clips in queries.values() for clip in clips[:8]])


if __name__ == "__main__":
    main()
