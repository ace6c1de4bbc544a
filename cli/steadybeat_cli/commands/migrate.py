import click

from steadybeat.runtime import settings


@click.command("migrate")
def command() -> None:
    """Create or upgrade the schema. Safe to repeat, and to run from several places at once."""
    from steadybeat.store.database import Database
    from steadybeat.store.schema import migrate

    changed = migrate(Database(settings.required("STEADYBEAT_DATABASE_URL")))
    click.echo("The schema is now up to date." if changed else "The schema was already up to date.")
