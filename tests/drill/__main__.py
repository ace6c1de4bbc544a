import shutil
import sys
import tempfile
from pathlib import Path

import click

from tests.drill.checker import violations
from tests.drill.exercise import exercise
from tests.drill.report import report
from tests.drill.rig import BROKERS, DATABASES, Rig


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=1, help="Fixes the faults and the load, though not their timing against each other.")
@click.option("--seconds", type=click.FloatRange(1), help="How long faults go on.  [default: 1.5 for each fault]")
@click.option("--faults", type=click.IntRange(0), help="[default: 200, or as many as fit in --seconds]")
@click.option("--runs", type=click.IntRange(0), help="Runs to submit, besides scheduled ones.  [default: 250 a fault]")
@click.option("--database", type=click.Choice(list(DATABASES)), default="postgres")
@click.option("--broker", type=click.Choice(list(BROKERS)), default="redis")
def main(seed, seconds, faults, runs, database, broker):
    """Run a mixed load under random faults, and check the promises."""
    if reason := DATABASES[database].binary_missing() or BROKERS[broker].binary_missing():
        raise click.ClickException(reason)
    faults = round((seconds or 300) / 1.5) if faults is None else faults
    seconds, runs = seconds or max(1, 1.5 * faults), 250 * faults if runs is None else runs
    folder = Path(tempfile.mkdtemp(prefix="steadybeat-drill-"))
    click.echo(f"Seed {seed} on {database} and {broker}, for {seconds:g} s. Logs are in {folder} unless it passes.")
    with Rig(folder, database, broker) as rig:
        evidence = exercise(rig, seed, seconds, faults, runs)
    found = violations(evidence)
    click.echo(report(evidence, found))
    if found:
        (folder / "evidence").write_text(
            "\n".join(map(repr, [*evidence.faults, *evidence.runs.values(), *evidence.attempts.values()]))
        )
        sys.exit(1)
    shutil.rmtree(folder)


main()
