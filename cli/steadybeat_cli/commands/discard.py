from steadybeat import Client
from steadybeat_cli.run_actions import run_action

command = run_action("discard", "Close dead letters without running them.", Client.discard, "discarded")
