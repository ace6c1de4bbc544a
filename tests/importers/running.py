"""Running `steadybeat import`, and reading its output as `apply` will."""

from click.testing import CliRunner

from steadybeat.model.schemas import load_items, load_job
from steadybeat_cli.commands.import_ import command
from steadybeat_cli.jobfile import read_job_file


def run_import(folder, *arguments):
    """The jobs, each of them valid and paused, and the notes."""
    result = CliRunner().invoke(command, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return read_output(folder, result.stdout), result.stderr


def read_output(folder, text):
    (folder / "imported.yaml").write_text(text)
    jobs = read_job_file(folder / "imported.yaml").jobs
    load_items(load_job, jobs, "name")
    assert all(job["paused"] is True for job in jobs)
    return jobs
