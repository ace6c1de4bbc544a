"""Other schedulers and queues. Each module has `load()` and `COMMANDS`, and runs in the peers' own environment."""
