import subprocess
import sys

import pytest

SCRIPT = """
import steadybeat

@steadybeat.handler
def add(): ...

print(add.handler_name)
"""


@pytest.mark.parametrize(
    ("started_as", "name"), [(["sums.py"], "sums.add"), (["-m", "shop.sums"], "shop.sums.add")], ids=["file", "module"]
)
def test_a_script_knows_its_handlers_by_the_names_that_a_worker_gives_them(started_as, name, tmp_path):
    (tmp_path / "shop").mkdir()
    for path in ("sums.py", "shop/sums.py"):
        (tmp_path / path).write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, *started_as], cwd=tmp_path, text=True) == f"{name}\n"
