"""The web console. Its pages read through the API's own calls and its buttons make them, so each rule exists once."""

from flask import Flask

from steadybeat.runtime.backend import Backend
from steadybeat_api.console import formats, frame, language, pages, why


def install(app: Flask, backend: Backend) -> None:
    app.extensions[frame.BACKEND] = backend
    app.jinja_options = frame.JINJA_OPTIONS
    app.jinja_env.globals.update(_=language.translate, word=language.word, link=frame.link)
    app.jinja_env.filters.update(formats.FILTERS, pieces=why.pieces)
    app.register_blueprint(pages.console)
    app.register_error_handler(404, frame.no_such_page)
