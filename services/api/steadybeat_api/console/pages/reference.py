"""The API reference, with Swagger UI's files served from the package that holds them."""

from importlib.resources import files

from flask import Response, send_from_directory

from steadybeat_api.console.frame import console, private, render


@private.get("/reference")
def reference() -> str:
    return render("reference.html")


@console.get("/static/swagger/<any('swagger-ui.css', 'swagger-ui-bundle.js'):name>")
def swagger_file(name: str) -> Response:
    return send_from_directory(str(files("flask_swagger_ui") / "dist"), name)
