from steadybeat import Client
from steadybeat_cli.run_reports import run_action

command = run_action("discard", "Close dead letters without running them.", Client.discard, "discarded")
