"""Handlers that are careless with what they are given."""

import hashlib
import logging
import os

import steadybeat


def _secret(given):
    return given["deep"][0]


@steadybeat.handler("leak.raise")
def raises(given):
    print("using", _secret(given))
    logging.getLogger("app").warning("still using %r", _secret(given))
    steadybeat.current_run().progress(_secret(given))
    raise ValueError(f"rejected {_secret(given)}")


@steadybeat.handler("leak.return")
async def returns(given):
    digest = hashlib.sha256(_secret(given).encode()).hexdigest()
    return {"digest": digest, "echo": [f"was {_secret(given)}."], _secret(given): "a key", "password": "kept exactly"}


@steadybeat.handler("leak.crash")
def crashes(given):
    os.write(2, f"last words {_secret(given)}".encode())
    os._exit(3)


@steadybeat.handler("leak.step", stepped=True)
def steps(given):
    return steadybeat.Park({"kept": _secret(given)})
