from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from steadybeat import Client
from steadybeat.model.errors import Invalid
from steadybeat_cli.options import RUN_ID, label_option
from steadybeat_cli.run_starts import report_start, starting_options
from steadybeat_cli.work_file import FILE, work_file


@click.group("batch")
def command() -> None:
    """Many submissions under one parent run. `runs`, `cancel` and `rerun` take its id.

    A file is YAML or JSON: a list under `items`, each with a `key`, a `handler`, and any `args` and policies.
    """


@command.command()
@click.argument("file", type=FILE)
@click.option("--open", is_flag=True, help="Let more items be appended, until it is closed.")
@label_option("Label the batch.")
@starting_options
def submit(file: str, wait: bool, wait_timeout: float | None, as_json: bool, **fields: Any) -> None:
    """Submit the items in a file."""
    client = Client()
    with _items(file) as items:
        batch = client.submit_batch(items, **fields)
    report_start(client, batch, wait, wait_timeout, as_json)


@command.command()
@click.argument("batch", type=RUN_ID)
@click.argument("file", type=FILE)
@starting_options
def append(
    batch: int, file: str, idempotency_key: str | None, wait: bool, wait_timeout: float | None, as_json: bool
) -> None:
    """Add the items in a file to an open batch."""
    client = Client()
    with _items(file) as items:
        grown = client.append_to_batch(batch, items, idempotency_key=idempotency_key)
    report_start(client, grown, wait, wait_timeout, as_json)


@command.command()
@click.argument("batch", type=RUN_ID)
@starting_options
def close(batch: int, wait: bool, wait_timeout: float | None, as_json: bool, **_: Any) -> None:
    """Take no more items, so that the batch ends after its last."""
    client = Client()
    report_start(client, client.close_batch(batch), wait, wait_timeout, as_json)


@contextmanager
def _items(path: str) -> Iterator[list[dict[str, Any]]]:
    with work_file(path) as document:
        if not isinstance(document.get("items"), list):
            raise Invalid("items", "must be a list; start the file with `items:`, and each item with `- key:`")
        for name in document.keys() - {"items"}:
            raise Invalid(name, "unknown top-level key; put it on each item")
        yield document["items"]
