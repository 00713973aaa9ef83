"""Runs ``vofa demo``."""

import sys

from vofa_tasks.cli import main

if __name__ == "__main__":
    sys.exit(main(["demo", *sys.argv[1:]]))
