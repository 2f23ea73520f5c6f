"""Runs the command-line tool as `python -m rcan_depth`."""

import sys

from rcan_depth.cli.main import main

sys.exit(main())
