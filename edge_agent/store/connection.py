"""Opening the vehicle's database."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from edge_agent.errors import UserError
from edge_agent.store import schema
from edge_agent.store.sqlite import Database

BUSY_TIMEOUT_S = 10
WAL_LIMIT_BYTES = 8_000_000
PAGE_BYTES = 512  # each commit rewrites a handful of pages, so smaller ones spare the card


def connect(path: Path, create: bool) -> Database:
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.is_file():
        raise UserError(f"{path}: no such database")
    try:
        with ExitStack() as on_failure:
            connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None)
            on_failure.enter_context(closing(connection))
            db = Database(connection, execute_plugins=False)
            # WAL's usual NORMAL can lose minutes of commits at a power cut.
            db.executescript(
                f"PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = {WAL_LIMIT_BYTES}"
            )
            db.execute("PRAGMA secure_delete = ON")  # always, or a row's earlier copies would outlive its erasure
            if create and not db.table_names():
                db.executescript(
                    f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
                )
                _create(db)
            _check_version(db, path)
            on_failure.pop_all()
            return db
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path}: {error}") from error


def _create(db: Database) -> None:
    try:
        schema.create(db)
    except sqlite3.OperationalError:
        db.conn.rollback()
        if not db.table_names():  # otherwise another process has just created it
            raise


def _check_version(db: Database, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        raise UserError(f"{path}: not an edge-agent database")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > schema.VERSION:
        raise UserError(f"{path}: has schema {version}, and this edge-agent reads up to {schema.VERSION}; upgrade it")
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'object_blocks'").fetchone():
        raise UserError(f"{path}: made by a pre-release edge-agent, in a form that this one cannot read; move it away")


def read_only(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
