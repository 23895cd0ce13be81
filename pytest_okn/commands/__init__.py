"""The subcommands of pytest-okn. Each has ``add_arguments`` and ``run``."""
