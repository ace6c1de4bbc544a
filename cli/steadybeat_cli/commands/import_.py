"""`steadybeat import`: print another scheduler's jobs as a job file."""

import click

from steadybeat_cli.importers import celery_beat, crontab, xxl_job


@click.group("import", commands=[crontab.command, celery_beat.command, xxl_job.command])
def command() -> None:
    """Turn jobs of cron, Celery beat or XXL-JOB into a job file.

    The file goes to standard output, with every job paused. Nothing is changed until you apply it.
    """
