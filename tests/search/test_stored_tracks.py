import pytest

from edge_agent.store import Store, tracks
from edge_agent.store.corrections import Correction, add_correction
from edge_agent.tracks import keep_tracks, track_of
from edge_agent.vocabulary import INTENTIONS
from tests.search.trips import TABLE, track


def test_a_stored_track_is_what_its_trip_gives_and_never_outlives_a_change(cli, tmp_path):
    (tmp_path / "drive.csv").write_text(TABLE)
    cli("replay", tmp_path / "drive.csv", "--db", tmp_path / "a.db")
    with Store(tmp_path / "a.db") as store:
        [trip] = store.trips()

        def afresh():
            return track(trip, store.timeline(trip), store.segments(trip)).to_bytes()

        [before] = tracks.read_track(store.db, trip.id)
        assert before == afresh()
        add_correction(store.db, trip.id, Correction("c", "intention", 0, 99, INTENTIONS.index("u_turn")))
        assert tracks.read_track(store.db, trip.id) == []
        assert track_of(store, trip).to_bytes() == afresh() != before
        keep_tracks(store)
        assert tracks.read_track(store.db, trip.id) == [afresh()]


@pytest.mark.parametrize("seconds", [1, 22, 38, 40])
def test_pieces_add_up_to_the_track_of_the_whole_trip(cli, tmp_path, monkeypatch, seconds):
    monkeypatch.setattr("edge_agent.tracks.PIECE_SECONDS", seconds)
    (tmp_path / "drive.csv").write_text(TABLE)
    cli("replay", tmp_path / "drive.csv", "--db", tmp_path / "a.db")
    with Store(tmp_path / "a.db") as store:
        [trip] = store.trips()
        store.db.execute("DELETE FROM search_tracks")
        keep_tracks(store)
        assert len(tracks.read_track(store.db, trip.id)) > 1
        assert track_of(store, trip).to_bytes() == track(trip, store.timeline(trip), store.segments(trip)).to_bytes()
