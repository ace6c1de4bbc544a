"""The OpenAPI document, made from the routes' declarations."""

import inspect
import re
from collections.abc import Iterable
from datetime import datetime
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from marshmallow.fields import Field

from steadybeat.model.fields import Strict
from steadybeat.model.replies import Failure, Reply
from steadybeat_api.parameters import Many, Nothing
from steadybeat_api.routing import PageOf, Route

Json = dict[str, Any]
_SIMPLE: dict[object, Json] = {
    Any: {},
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    datetime: {"type": "string", "format": "date-time"},
}
_HEADERS = {
    "Idempotency-Key": "A repeat with the same key and body creates nothing more. Another body gets 409.",
    "traceparent": "W3C trace context. The run takes its trace id.",
    "If-Match": "The revision last read. If the job has changed since, the reply is 412.",
    "If-None-Match": "* creates it only if there is none; otherwise the reply is 412.",
}
_TEXT = {"content": {"text/plain": {"schema": _SIMPLE[str]}}}
_OVER_THE_RATE = {
    "description": "Too many calls with this token, or failed authentications from this address. Nothing was done.",
    "headers": {"Retry-After": {"description": "The seconds to wait.", "schema": _SIMPLE[int]}},
}
_SUCCESSES = {200: "Done.", 201: "Created.", 202: "Stored, which does not mean started.", 204: "Gone."}


class Document:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._schemas: Json = {}
        paths: dict[str, Json] = {}
        for route in routes:
            paths.setdefault(route.path, {})[route.method.lower()] = self._operation(route)
        about = "Times are RFC 3339 in UTC and durations are seconds. In a request, null means absent."
        self.json = {
            "openapi": "3.1.0",
            "info": {"title": "Steadybeat", "version": version("steadybeat"), "description": about},
            "paths": paths,
            "components": {
                "schemas": self._schemas,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }

    def _operation(self, route: Route) -> Json:
        summary, _, details = (inspect.getdoc(route.function) or "").partition("\n\n")
        responses = {
            str(status): {"description": _SUCCESSES.get(status, "Not healthy.")}
            | ({} if status == 204 else _TEXT if route.path == "/metrics" else _content(self._reply(route.reply)))
            for status in route.statuses
        }
        failure = {"description": "The message names the cause and the fix."} | _content(self._reply(Failure))
        if route.role:
            responses["429"] = failure | _OVER_THE_RATE
        operation = {
            "operationId": route.name,
            "tags": [route.tag],
            "summary": summary,
            "description": f"{details} Needs {f'role {route.role}' if route.role else 'no token'}.".strip(),
            "security": [{"token": []}] if route.role else [],
            "parameters": self._parameters(route),
            "responses": responses | {"4XX": failure, "5XX": failure},
        }
        if route.body is not Nothing:
            required = any(field.required for field in route.body().load_fields.values())
            operation["requestBody"] = {"required": required} | _content(self._request(route.body))
        return operation

    def _parameters(self, route: Route) -> list[Json]:
        in_path = [
            {"name": name, "in": "path", "required": True, "schema": _SIMPLE[int if name == "run_id" else str]}
            for name in re.findall(r"{(\w+)}", route.path)
        ]
        fields = route.query().by_outside_name
        in_query = [
            {"name": name, "in": "query", "required": field.required, "schema": self._field(field)}
            for name, field in fields.items()
        ]
        in_headers = [
            {"name": name, "in": "header", "description": _HEADERS[name], "schema": _SIMPLE[str]}
            for name in route.headers
        ]
        return [*in_path, *in_query, *in_headers]

    def _request(self, schema: type[Strict]) -> Json:
        fields = schema().by_outside_name
        properties = {name: self._field(field) for name, field in fields.items()}
        required = [name for name, field in fields.items() if field.required]
        return self._named(schema.__name__.removesuffix("Schema") + "Request", properties, required)

    def _field(self, field: Field[Any]) -> Json:
        described = {name: value for name, value in field.metadata.items() if value != ""}
        if isinstance(field, Many):
            described["items"] = self._field(field.item) if isinstance(field.item, Field) else self._request(field.item)
        return described

    def _reply(self, hint: Any) -> Json:
        if hint is None:
            return {"type": "object"}
        if isinstance(hint, PageOf):
            page = {"items": {"type": "array", "items": self._reply(hint.item)}, "next_cursor": self._reply(str | None)}
            return self._named(hint.item.__name__ + "Page", page, list(page))
        if isinstance(hint, UnionType):
            return {"anyOf": [self._reply(choice) for choice in get_args(hint)]}
        if get_origin(hint) is list:
            return {"type": "array", "items": self._reply(get_args(hint)[0])}
        if get_origin(hint) is dict:
            return {"type": "object", "additionalProperties": self._reply(get_args(hint)[1])}
        if hint in _SIMPLE:
            return _SIMPLE[hint]
        assert issubclass(hint, Reply)
        properties = {name: self._reply(part) for name, part in get_type_hints(hint).items()}
        return self._named(hint.__name__, properties, list(properties))

    def _named(self, name: str, properties: Json, required: list[str]) -> Json:
        self._schemas[name] = {"type": "object", "properties": properties, "required": required}
        return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
