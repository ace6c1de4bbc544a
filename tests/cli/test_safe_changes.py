"""A command changes what it names, and undoes nothing else that someone has set."""

import pytest


def test_setting_one_limit_of_a_pool_keeps_the_others(cli):
    cli("pool", "set", "p", "--capacity", 2, "--rate", 5, "--per", "1m")
    changed = cli("pool", "set", "p", "--capacity", 0, "--json").json
    assert (changed["capacity"], changed["rate"], changed["per"]) == (0, 5, 60)
    assert cli("pool", "set", "p", "--capacity", 1, "--replace", "--json").json["rate"] is None


def test_setting_a_date_of_a_calendar_keeps_what_it_excluded(cli):
    window = ("--window", "22:00..06:00")
    first = cli(
        "calendar", "set", "c", "--country", "DE", "--timezone", "CET", "--date", "2040-12-24", *window, "--json"
    )
    added = cli("calendar", "set", "c", "--date", "2040-12-31", *window, "--json").json
    assert added == first.json | {"dates": ["2040-12-24", "2040-12-31"], "updated_at": added["updated_at"]}
    replaced = cli("calendar", "set", "c", "--date", "2040-12-31", "--replace", "--json").json
    assert (replaced["dates"], replaced["country"], replaced["windows"]) == (["2040-12-31"], None, [])


@pytest.mark.parametrize("group", [("--label", "team=data"), ("--source", "etl")])
def test_ending_maintenance_leaves_jobs_that_were_paused_by_name(api, cli, group):
    job = {"handler": "h", "labels": {"team": "data"}}
    api.client.put_jobs([job | {"name": name} for name in ("before", "meanwhile", "sound")], source="etl")
    api.client.put_jobs([job | {"name": "new", "paused": True}], source="etl")
    cli("pause", "before", "--why", "corrupts data")
    assert cli("pause", *group).out == "paused meanwhile\npaused sound\n"
    cli("pause", "meanwhile")
    for changed in (["new", "sound"], []):
        resumed = cli("resume", *group, "--json")
        assert resumed.json == {"changed": changed}
        assert "corrupts data" in resumed.err and "meanwhile stays paused" in resumed.err
    assert cli("resume", "before").out == "resumed before\n"
    assert "no job has" in cli("pause", group[0], group[1] + "x", status=1).err
