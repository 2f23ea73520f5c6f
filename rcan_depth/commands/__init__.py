"""The subcommands of the rcan_depth tool, one module each."""
