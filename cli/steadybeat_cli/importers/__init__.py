"""One module per scheduler that people move from. Each has a click `command`, listed in `commands.import_`."""
