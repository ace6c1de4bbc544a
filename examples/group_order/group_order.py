"""A group-buying order as a workflow: validate; then risk, discount and stock at once; then create the order.

steadybeat up --app group_order   # in this folder
python group_order.py             # in another terminal: 200 orders for 50 units
"""

import sqlite3
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypedDict

import steadybeat
from steadybeat import step

TABLES = """
CREATE TABLE IF NOT EXISTS stock (item TEXT PRIMARY KEY, units INTEGER);
CREATE TABLE IF NOT EXISTS holds (key TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, item TEXT, units INTEGER, cents INTEGER);
"""
UNIT_CENTS = 1_000


class Order(TypedDict):
    id: str
    item: str
    units: int
    buyer: str
    card: str


@contextmanager
def database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("group_order.db", timeout=30)) as connection, connection:
        connection.executescript(TABLES)
        yield connection


@steadybeat.handler("order.validate")
def validate(order: Order) -> None:
    if not 1 <= order["units"] <= 5:
        raise steadybeat.Skip("an order is for 1 to 5 units")


@steadybeat.handler("order.risk")
def risk(order: Order) -> None:
    if order["buyer"].startswith("blocked"):
        raise steadybeat.Fail("the buyer is blocked")


@steadybeat.handler("order.discount")
def discount(order: Order) -> int:
    """The price in cents, with a fifth off for the group."""
    return order["units"] * UNIT_CENTS * 4 // 5


@steadybeat.handler("order.take_stock")
def take_stock(order: Order) -> str:
    """The update is conditional, so no lock is needed. The hold, in the same transaction, makes a retry harmless."""
    hold = steadybeat.current_run().idempotency_key
    with database() as db:
        if db.execute("INSERT OR IGNORE INTO holds VALUES (?)", [hold]).rowcount:
            take = "UPDATE stock SET units = units - :units WHERE item = :item AND units >= :units"
            if not db.execute(take, order).rowcount:
                raise steadybeat.Skip("sold out")
    return hold


@steadybeat.handler("order.give_back")
def give_back(order: Order) -> None:
    with database() as db:
        if db.execute("DELETE FROM holds WHERE key = ?", [steadybeat.current_run().results["stock"]]).rowcount:
            db.execute("UPDATE stock SET units = units + :units WHERE item = :item", order)


@steadybeat.handler("order.create")
def create(order: Order) -> int:
    if order["card"] == "declined":
        raise steadybeat.Fail("the card was declined")
    cents: int = steadybeat.current_run().results["discount"]
    with database() as db:
        db.execute("INSERT OR IGNORE INTO orders VALUES (:id, :item, :units, :cents)", {**order, "cents": cents})
    return cents


place_order = steadybeat.workflow(
    "order",
    [
        step(validate, name="validate"),
        step(risk, name="risk", needs="validate"),
        step(discount, name="discount", needs="validate"),
        step(take_stock, name="stock", needs="validate", compensate=give_back),
        step(create, name="create", needs=["risk", "discount", "stock"]),
    ],
    idempotent=True,
    retries=3,
)


def restock(item: str, units: int) -> None:
    with database() as db:
        db.execute("REPLACE INTO stock VALUES (?, ?)", [item, units])


def rush(client: steadybeat.Client, item: str, buyers: int) -> int:
    """Returns how many of the buyers got a unit."""

    def buy(number: int) -> int:
        order = Order(id=str(uuid.uuid4()), item=item, units=1, buyer=f"buyer-{number}", card="good")
        return place_order.using(client=client, idempotency_key=order["id"]).submit(order=order).id

    with ThreadPoolExecutor(20) as threads:
        run_ids = list(threads.map(buy, range(buyers)))
    return sum("create" in (client.wait(run_id).result or {}) for run_id in run_ids)


if __name__ == "__main__":
    restock("kettle", 50)
    with steadybeat.Client() as steady:
        print(rush(steady, "kettle", 200), "of 200 orders got one of the 50 kettles")
