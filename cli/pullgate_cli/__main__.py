"""Lets `python -m pullgate_cli` run the command."""

import sys

from pullgate_cli.main import main

sys.exit(main())
