"""Named calendars."""

from steadybeat.model import replies
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Checked, Strict, Text
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.model.schedules.calendars import normalise_calendar
from steadybeat.store import calendars
from steadybeat.store.queries import calendars as queries
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.parameters import Paging
from steadybeat_api.preconditions import ONLY_NEW, must_be_new, name_taken
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Calendars")


class CalendarSchema(Strict):
    timezone = Text("The zone of its dates and times of day. Default UTC.")
    dates = Checked({"type": "array", "items": {"type": "string", "format": "date"}}, "Excluded days.")
    windows = Checked(
        {"type": "array", "items": {"type": "object"}},
        'Excluded stretches: {"from": "22:00", "to": "06:00", "days": ["fri"]}, or from and to as dates.',
    )
    country = Text("Excludes this country's weekends and holidays, but not its make-up workdays.")
    subdivision = Text("A state or province of the country.")


@routes.add("GET /calendars", VIEWER, PageOf(replies.Calendar), query=Paging)
def list_calendars(call: Call) -> Page:
    """List calendars."""
    return call.backend.read(lambda tx: queries.list_calendars(tx, **call.query))


@routes.add("GET /calendars/{name}", VIEWER, replies.Calendar)
def get_calendar(call: Call, name: str) -> View:
    """Read a calendar."""
    return call.backend.read(lambda tx: queries.get_calendar(tx, name))


@routes.add(
    "PUT /calendars/{name}", OPERATOR, replies.Calendar, body=CalendarSchema, loads_body=True, headers=(ONLY_NEW,)
)
def put_calendar(call: Call, name: str) -> View:
    """Create or replace a calendar."""
    if isinstance(call.body, dict):
        call.body.pop("updated_at", None)
        if call.body.pop("name", None) not in (None, name):
            raise Invalid("name", f"differs from the path's, {name!r}; remove it, or make them agree")
    try:
        definition = normalise_calendar(call.body)
    except Invalid as error:
        raise Invalid(error.field.partition(".")[2] or "body", error.message) from None

    def save(tx: Tx) -> View:
        if must_be_new() and calendars.definition(tx, name):
            raise name_taken("calendar", name)
        calendars.save(tx, name, definition, call.caller.name)
        return queries.get_calendar(tx, name)

    return call.backend.write(save)


@routes.add("DELETE /calendars/{name}", OPERATOR, None, statuses=(204,))
def delete_calendar(call: Call, name: str) -> None:
    """Delete a calendar that no job uses."""
    call.backend.write(lambda tx: calendars.remove(tx, name, call.caller.name))
