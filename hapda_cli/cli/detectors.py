"""`hapda detectors`."""

import csv
import sys

import orjson
from rich.table import Table

from hapda_cli.cli.options import OutputFormat, settings_options, with_options
from hapda_cli.cli.terminal import printable, stdout
from hapda_cli.stages.settings import Settings


@with_options(settings=settings_options)
def detectors(settings: Settings, output_format: OutputFormat = None) -> None:
    """List the detectors, with their cost, their models and their source."""
    from hapda_cli.stages.catalogue import catalogue

    rows = catalogue(settings)
    chosen = output_format or ("table" if stdout.is_terminal else "jsonl")
    if chosen == "jsonl":
        sys.stdout.buffer.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    elif chosen == "csv":
        csv.writer(sys.stdout).writerows([list(rows[0]), *(row.values() for row in rows)])
    else:
        table = Table("Detector", "Cost", "Models", "Source", box=None)
        table.columns[0].no_wrap = True
        for row in rows:
            if "+hapda-" not in row["name"]:
                table.add_row(*map(printable, row.values()))
        stdout.print(table)
        stdout.print(
            "\nEach +hapda has the ablations +hapda-u, +hapda-m and +hapda-h, and the variant +hapda-log. "
            "Detectors share their passes."
        )
