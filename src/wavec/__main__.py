"""`python -m wavec`."""

import sys

from wavec.cli.entry import wavec

if __name__ == "__main__":
    sys.exit(wavec())
