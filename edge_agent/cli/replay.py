import math
from pathlib import Path

import click

from edge_agent.cli.options import EXISTING_FILE, NEW_FILE, config_option, vehicle_option
from edge_agent.errors import UserError


@click.command()
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--db", type=NEW_FILE, required=True, help="The database to add the trips to; made if it is not there.")
@click.option("--each", is_flag=True, help="Take every file as its own recording.")
@click.option("--replace", is_flag=True, help="Remove stored recordings that have some of the same files.")
@vehicle_option
@config_option
@click.option("--driver", help="Who drove.")
@click.option(
    "--offset",
    "offsets",
    metavar="FILE=SECONDS",
    multiple=True,
    help="Add this to a file's times. For a video: how long after the other files' start it begins.",
)
def replay(
    files: tuple[Path, ...],
    db: Path,
    each: bool,
    replace: bool,
    vehicle: str | None,
    config_file: Path | None,
    driver: str | None,
    offsets: tuple[str, ...],
) -> None:
    """Run CAN logs, GPS logs, tables and video through the pipeline, into a database.

    FILES are the streams or parts of one recording, merged by time. They may be compressed with gzip or xz.
    """
    from edge_agent import replay as library
    from edge_agent.cli.progress import progress_bar
    from edge_agent.cli.trips import summary
    from edge_agent.config import load_config
    from edge_agent.pipeline import Models
    from edge_agent.store import Store
    from edge_agent.store.privacy import remember_settings
    from edge_agent.vehicles import load_profile

    shifts = dict(_parse_offset(text, files) for text in offsets)
    config = load_config(config_file)
    config = config.model_copy(update={"vehicle": vehicle or config.vehicle, "driver": driver or config.driver})
    models = Models(config.models)
    if config.vehicle:
        load_profile(config.vehicle)  # a flaw in it is reported once, not for each file
    failed = False
    with Store(db, create=True) as store:
        remember_settings(store, config, own=False)
        for paths in [[path] for path in files] if each else [list(files)]:
            name = paths[0].name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
            try:
                recording = library.Recording(paths, config, shifts)
                with progress_bar(name, sum(path.stat().st_size for path in paths), recording.bytes_read) as refresh:
                    change, trips = library.replay(store, recording, models, refresh, replace)
            except UserError as error:  # one bad file must not keep the others out
                click.ClickException(str(error)).show()
                failed = True
            else:
                click.echo(f"{name}: {change}, {summary(trips)}")
    if failed:
        raise SystemExit(1)


def _parse_offset(text: str, files: tuple[Path, ...]) -> tuple[Path, float]:
    name, _, seconds = text.rpartition("=")
    matches = [path for path in files if path == Path(name)] or [path for path in files if path.name == name]
    if len(matches) != 1:
        raise click.BadParameter(f"'{text}' must name one of the files, as FILE=SECONDS", param_hint="--offset")
    try:
        if math.isfinite(shift := float(seconds)):
            return matches[0], shift
    except ValueError:
        pass
    raise click.BadParameter(f"'{seconds}' is not a number of seconds", param_hint="--offset")
