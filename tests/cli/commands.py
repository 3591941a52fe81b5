"""Runs the command as a user does, in a process of its own."""

import subprocess
import sys
import time

PATIENCE = 400  # seconds; the first test to simulate may have to compile


def command_line(*arguments):
    return [sys.executable, "-m", "cairn", *map(str, arguments)]


def cairn(*arguments, status=0, **options):
    result = subprocess.run(command_line(*arguments), capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def refusal(*arguments, status=1):
    """The error of a command that must fail, which must be brief."""
    result = cairn(*arguments, status=status)
    assert result.stdout == "" and 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    return result.stderr


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert process.poll() is None, "the process ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found
