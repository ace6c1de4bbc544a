import click

from steadybeat import Client
from steadybeat_cli.run_starts import report_start, starting_options
from steadybeat_cli.terminal import moment, print_json, say


@click.command("backfill")
@click.argument("job")
@click.option("--from", "start", required=True, metavar="TIME", help="A day or a time, in the job's zone by default.")
@click.option("--to", "end", required=True, metavar="TIME", help="Included; a day is included whole.")
@click.option("--dry-run", is_flag=True, help="Count the runs, but start none.")
@starting_options
def command(
    job: str,
    start: str,
    end: str,
    dry_run: bool,
    idempotency_key: str | None,
    wait: bool,
    wait_timeout: float | None,
    as_json: bool,
) -> None:
    """Run a job for each of its past instants in a range, one at a time and in order."""
    client = Client()
    if dry_run or not as_json:
        preview = client.preview_backfill(job, start, end)
        span = f", from {moment(preview['first'])} to {moment(preview['last'])}" if preview.count else ""
        excluded = f"; its calendar excludes {preview.excluded:,} more" if preview.excluded else ""
        if as_json:
            print_json(preview.raw)
        else:
            say(f"{preview.count:,} run{'s' * (preview.count != 1)} of {job}{span}{excluded}.")
    if not dry_run:
        run = client.backfill(job, start, end, idempotency_key=idempotency_key)
        report_start(client, run, wait, wait_timeout, as_json)
