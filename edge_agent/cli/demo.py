import contextlib
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.browser import open_in_browser
from edge_agent.cli.options import FOLDER

if TYPE_CHECKING:
    from edge_agent.demo import Moment

WATCHED_S, UNWATCHED_S = 280, 60  # the longer drive is far enough for a score


@click.command()
@click.option("--seconds", type=click.FloatRange(1, 3600), help="Drive for this long, and then end.")
@click.option("--no-browser", is_flag=True, help="Only print the pages' addresses.")
@click.option("--output", type=FOLDER, help="A new or empty folder for the results. [default: a temporary one]")
def demo(seconds: float | None, no_browser: bool, output: Path | None) -> None:
    """Drive a simulated car through the daemon, its display, trip review, a fleet server and a search.

    In a terminal the car drives for a few minutes and parks, and the pages stay up until Ctrl-C.
    Elsewhere the demo ends after a minute's drive.
    """
    from edge_agent.demo import Audience, run_demo

    folder = output.absolute() if output else Path(tempfile.mkdtemp(prefix="edge-agent-demo-"))
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise click.UsageError(f"--output {output} is not empty")
    stays = seconds is None and sys.stdout.isatty()
    audience = Audience(click.echo, _show, (lambda url: None) if no_browser else open_in_browser, stays)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    with contextlib.suppress(KeyboardInterrupt):
        run_demo(seconds or (WATCHED_S if stays else UNWATCHED_S), folder, audience)


def _show(moment: "Moment") -> None:
    red, green, blue = bytes.fromhex((moment.color or "#808080")[1:])
    swatch = click.style(" " * 6, bg=(red, green, blue))
    click.echo(
        f"{moment.seconds:5.0f} s {moment.speed * 3.6:4.0f} km/h  {swatch} {moment.color}  {', '.join(moment.labels)}"
    )
