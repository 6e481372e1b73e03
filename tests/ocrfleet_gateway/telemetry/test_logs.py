import json
import subprocess
import sys

PROGRAM = """
import asyncio, logging, sys
from ocrfleet_gateway.telemetry import logs

def parse(text):
    try:
        int(text)
    except ValueError as error:
        raise ExceptionGroup(text, [KeyError(text)]) from error

async def forgotten():
    parse(sys.argv[1])

async def main():
    asyncio.create_task(forgotten())
    await asyncio.sleep(0)

logs.set_up("debug")
logging.getLogger("a_library").info("Sending %s", sys.argv[1])
try:
    parse(sys.argv[1])
except Exception:
    logging.getLogger("ocrfleet_gateway.api").exception("Unexpected error")
asyncio.run(main())
"""


def test_an_unexpected_error_is_logged_with_its_stack_and_without_its_message():
    log = subprocess.run([sys.executable, "-c", PROGRAM, "tourmaline"], capture_output=True, text=True).stderr
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["message"] for line in lines] == ["Unexpected error", "Task exception was never retrieved"]
    assert all(part in line["exc_info"] for line in lines for part in ("in parse", "ValueError", "KeyError"))
    assert "tourmaline" not in log
