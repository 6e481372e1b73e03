"""`python tether.py COMMAND...` runs a command for as long as standard input stays open, and exits as it did.

The system closes a dead parent's end of the pipe however it died, so an engine never outlives its gateway holding a
GPU. This file is run by path and uses the standard library alone.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 10
"""By now nobody waits for a page, so this is only time to exit cleanly."""


def main(command: list[str]) -> int:
    # A service manager signals every process of its unit; the pipe alone decides when this one ends.
    signal.signal(signal.SIGTERM, lambda *_: None)
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        child.kill()

    threading.Thread(target=end_with_parent, daemon=True).start()
    status = child.wait()
    # vLLM's workers can outlive its server.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
