"""Tokens, and the audit trail."""

from steadybeat.model import replies
from steadybeat.model.fields import Choice, Moment, Name, Strict, Text, Whole
from steadybeat.model.roles import ADMIN, ROLES, VIEWER
from steadybeat.store import tokens
from steadybeat.store.queries import events
from steadybeat.store.queries import tokens as queries
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, write_once
from steadybeat_api.parameters import LAST_ID, Many, Paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Access")


class TokenSchema(Strict):
    name = Name("Shown as the actor of what the token does.", required=True)
    role = Choice(ROLES, required=True)
    expires_at = Moment("Default never.")
    jobs = Many(Name(), tokens.MOST_JOBS, "It may read and steer only these jobs and their runs. Default no limit.")


class EventQuery(Paging):
    job = Text()
    run_id = Whole(1, LAST_ID)
    actor = Text()
    kind = Text()


@routes.add("GET /me", VIEWER, replies.Identity)
def get_identity(call: Call) -> View:
    """Show the name and role of the token in use."""
    return {"name": call.caller.name, "role": call.caller.role, "jobs": call.caller.jobs and sorted(call.caller.jobs)}


@routes.add("GET /tokens", ADMIN, PageOf(replies.Token), query=Paging)
def list_tokens(call: Call) -> Page:
    """List tokens."""
    return call.backend.read(lambda tx: queries.list_tokens(tx, **call.query))


@routes.add("POST /tokens", ADMIN, replies.NewToken, statuses=(201,), body=TokenSchema, headers=(KEY,))
def create_token(call: Call) -> View:
    """Create a token.

    It is not stored, so it is shown only once: a repeat with the same key makes no token and gets 409.
    """

    def create(tx: Tx) -> View:
        token = tokens.create(tx, actor=call.caller.name, **call.body)
        return queries.get_token(tx, call.body["name"]) | {"token": token}

    lost = f"a token is shown only once, so if you missed it, revoke {call.body['name']!r} and use a new key"
    return write_once(call, create, lost)


@routes.add("DELETE /tokens/{name}", ADMIN, None, statuses=(204,))
def revoke_token(call: Call, name: str) -> None:
    """Revoke a token at once."""
    call.backend.write(lambda tx: tokens.revoke(tx, name, call.caller.name))


@routes.add("GET /events", ADMIN, PageOf(replies.Event), query=EventQuery)
def list_events(call: Call) -> Page:
    """List every recorded change, newest first."""
    return call.backend.read(lambda tx: events.list_events(tx, **call.query))
