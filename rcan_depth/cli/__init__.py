"""The `rcan_depth` command line, with a module for each subcommand."""
