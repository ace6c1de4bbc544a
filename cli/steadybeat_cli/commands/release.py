from steadybeat import Client
from steadybeat_cli.run_reports import run_action

command = run_action(
    "release", "Vouch that a silent worker's attempts are over, which frees what they hold.", Client.release
)
