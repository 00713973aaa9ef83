"""``python -m vofa_tasks`` is the ``vofa`` command."""

import sys

from vofa_tasks.cli import main

if __name__ == "__main__":
    sys.exit(main())
