"""What every importer produces: paused jobs, and notes on what could not be carried over."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from steadybeat.model import limits
from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.model.schedules import first_instant, normalise
from steadybeat.model.schedules.zones import find_zone
from steadybeat.model.schemas import load_job
from steadybeat_cli.jobfile import dump_job_file

prefix_option = click.option("--prefix", default="", help="Start every job name with this, such as 'web1.'.")


class NotImported(Exception):
    """Why one entry cannot become a job."""


class Conversion:
    def __init__(self, origin: str, prefix: str) -> None:
        self._origin, self._prefix = origin, prefix
        self._jobs: dict[str, dict[str, Any]] = {}
        self._notes: dict[str, list[str]] = {}
        self._repeats: Counter[str] = Counter()
        self._left_out = self._size = 0

    def note(self, place: str, text: str) -> None:
        self._notes.setdefault(text, []).append(place)

    @contextmanager
    def entry(self, place: str) -> Iterator[None]:
        """One entry that cannot be imported becomes a note, and the rest carry on."""
        if len(self._jobs) + self._left_out >= limits.APPLY_ITEMS or self._size > limits.BULK_BODY_BYTES:
            most = f"{limits.APPLY_ITEMS:,} entries or {limits.BULK_BODY_BYTES >> 20} MiB"
            raise SteadybeatError(f"{place}: one job file cannot hold more than {most}; import the source in parts")
        try:
            yield
        except (NotImported, Invalid) as why:
            self.note(place, f"NOT IMPORTED: {why}")
            self._left_out += 1

    def add(self, place: str, job: dict[str, Any], *, enabled: bool = True) -> None:
        """Checks the job as `apply` will, so that one bad entry cannot make it refuse the whole file."""
        job = {key: value for key, value in job.items() if value not in (None, "", {}, [])}
        name = self._prefix + job["name"]
        job["name"] = name
        while job["name"] in self._jobs:
            self._repeats[name] += 1
            job["name"] = f"{name}-{self._repeats[name] + 1}"
        # Never both, so that resuming all that was imported starts nothing that was switched off.
        mark = {"imported-from": self._origin} if enabled else {"was": "disabled"}
        job["labels"] = mark | job.get("labels", {})
        job["paused"] = True
        load_job(job)
        if "schedule" in job:
            job["schedule"] = normalise(job["schedule"])
            first_instant(job["schedule"], time.time_ns() // 1000)
        self._jobs[job["name"]] = json.loads(text := json.dumps(job))
        self._size += len(text)
        if not enabled:
            self.note(place, "was disabled, and is labelled so; leave it paused")

    def print(self) -> None:
        notes = [_one_line(f"{', '.join(places)}: {text}") for text, places in self._notes.items()]
        for note in notes:
            click.echo(note, err=True)
        if not self._jobs:  # An empty job file, applied with --prune, would delete an earlier import.
            why = "see the reasons above" if self._left_out else "the source holds no jobs, so check that it is the one"
            raise SteadybeatError(f"nothing could be imported; {why}")
        comments = [
            f"Imported from {self._origin}. Jobs start paused: stop the old scheduler, then resume them.",
            *notes,
        ]
        text = "".join(f"# {comment}\n" for comment in comments) + dump_job_file(self._jobs.values())
        click.echo(text.encode(), nl=False)  # UTF-8, whatever the terminal's encoding.
        click.echo(f"{len(self._jobs)} imported, {self._left_out} not imported.", err=True)


def _one_line(text: str) -> str:
    """Nothing in a note may end its comment, or drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def slug(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:100].strip("-.")


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:6]


def zone_or_hosts(name: str | None) -> str:
    """Steadybeat's default is UTC, so a zone that the source took from its host must be written out."""
    from tzlocal import get_localzone_name

    if name is not None:
        return find_zone(name, "--timezone").name
    try:
        return find_zone(get_localzone_name()).name
    except (Invalid, LookupError, ValueError, OSError):
        raise Invalid("--timezone", "cannot tell this host's time zone; name it, such as Europe/Berlin") from None
