from steadybeat import Client
from steadybeat_cli.run_actions import run_action

command = run_action("resume-run", "Let runs that paused for a person go on from their state.", Client.resume_run)
