"""Dead letters: their groups, or those of one group or job."""

from flask import request

from steadybeat_api.console.asking import ask, ask_list
from steadybeat_api.console.frame import private, render


@private.get("/dead-letters")
def dead_letters() -> str:
    wanted = {name: value for name in ("group", "job") if (value := request.args.get(name))}
    if not wanted:
        return render("dead_letter_groups.html", groups=ask_list("/dead-letters/groups", "cursor"))
    letters = ask_list("/dead-letters", "cursor", **wanted)
    error = ask(f"/runs/{letters.rows[0]['id']}")["error"] if letters.rows else None
    return render("dead_letters.html", letters=letters, wanted=wanted, error=error)
