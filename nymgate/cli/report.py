import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from nymgate.common.config import ConfigFile
from nymgate.contract.envelopes import Tenant

from .consoles import open_consoles
from .options import config_option, tenant_options

_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


class _Moment(click.ParamType):  # type: ignore[type-arg]
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        written = str(value).strip()
        if ago := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", written.lower()):
            return max(time.time() - int(ago[1]) * _SECONDS[ago[2]], 0)
        try:
            moment = datetime.fromisoformat(written)
        except ValueError:
            self.fail(
                "give a time ago, such as 12h, 7d or 4w, or a date, such as 2026-03-01 or 2026-03-01T09:00"
            )
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0)


@click.command("report")
@config_option
@click.option(
    "--since", type=_Moment(), default="7d", show_default=True, help="A time ago, or a date in UTC."
)
@click.option("--until", type=_Moment(), help="Where the report ends. A date means the start of that day.")
@tenant_options
@click.option("--json", "as_json", is_flag=True, help="Every hourly count, as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Every hourly count, for a spreadsheet.")
def command(
    config_path: Path | None,
    since: float,
    until: float | None,
    as_json: bool,
    as_csv: bool,
    **names: str | None,
) -> None:
    """Print what was hidden, observed and refused, by tenant, type and time.

    A tenant matches when every name given here is its own. The sanitizer need not be running.
    """
    from nymgate.sanitizer.activity.summary import summarize
    from nymgate.sanitizer.config import read_settings
    from nymgate.sanitizer.storage.store import StoreError

    from .report_output import print_csv, print_json, print_tables
    from .stored_state import open_state

    until = time.time() if until is None else until
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if since > until:
        raise click.UsageError(
            "--since (7d unless you give it) must be earlier than --until, and not in the future"
        )
    settings = read_settings(ConfigFile.read(config_path))
    reading = open_state(settings).activity.read(since, until, Tenant(**names))
    try:
        if as_json:
            print_json(reading, reading.since, until)
        elif as_csv:
            print_csv(reading)
        else:
            print_tables(summarize(reading), reading.since, until, Tenant(**names))
    except StoreError as error:
        raise click.ClickException(f"the record cannot be read ({error})") from None
    notes = [f"A run is under way. Watch it at {url}" for url in open_consoles()]
    if not settings.activity_retention_days:
        notes.append("Nothing new is recorded, since sanitizer.activity_retention_days is 0.")
    if reading.unreadable:
        notes.append(
            f"{reading.unreadable:,} counts are left out: they were stored under another placeholder key. "
            f"If the sanitizer gets its key from {settings.placeholder_key_env}, set that here too."
        )
    for note in notes:
        click.echo(f"nymgate: {note}", err=True)
