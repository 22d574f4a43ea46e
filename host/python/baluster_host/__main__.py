"""The `baluster` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line, and gives its exit status."""
    # Python's own handler would only note a Ctrl-C, for code that never runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["baluster", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
