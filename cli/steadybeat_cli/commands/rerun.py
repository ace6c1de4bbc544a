from steadybeat import Client
from steadybeat_cli.run_reports import run_action

command = run_action("rerun", "Run finished runs again, with their ids and past attempts.", Client.rerun)
