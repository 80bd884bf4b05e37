"""`python -m wavec`."""

import sys

from wavec.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
