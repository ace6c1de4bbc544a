"""The Flask application."""

from functools import partial

from flask import Flask

from steadybeat.runtime.backend import Backend
from steadybeat_api import console, problems, rates
from steadybeat_api.resources import ROUTES
from steadybeat_api.routing import serve


def create_app(backend: Backend) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    for route in ROUTES:
        rule = route.path.replace("{", "<").replace("}", ">")
        app.add_url_rule(rule, route.name, partial(serve, route, backend), methods=[route.method])
    app.register_error_handler(Exception, problems.respond)
    rates.install(app)
    console.install(app, backend)
    return app
