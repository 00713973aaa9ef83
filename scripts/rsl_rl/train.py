"""Trains a VOFA task with rsl_rl; see ``--help``."""

import sys

from vofa_tasks.cli.train import main

if __name__ == "__main__":
    sys.exit(main())
