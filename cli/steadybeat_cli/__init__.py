"""The `steadybeat` command."""
