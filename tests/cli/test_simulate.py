import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from cairn.cli.main import main
from cairn.cli.terminal import say
from cairn.core import simulate
from cairn.core.files import load_cache, save_scene
from cairn.tests.cli.commands import cairn, command_line, refusal, wait_until
from cairn.tests.core.files.samples import assert_same_bits, commotion

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals or a pseudo-terminal")


def last_frame(cache):
    return json.loads((cache / "cache.json").read_text())["last_frame"] if (cache / "cache.json").exists() else -1


@needs_posix
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_bits(tmp_path):
    scene, cache = commotion(600), tmp_path / "cache"
    expected = simulate(scene)
    save_scene(scene, tmp_path / "shot")
    arguments = "simulate", tmp_path / "shot", "-o", cache
    for ending, status in (signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL):
        goal = last_frame(cache) + 8
        with subprocess.Popen(
            command_line(*arguments, "--checkpoint", 0),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
        ) as process:
            wait_until(lambda goal=goal: last_frame(cache) >= goal, process)
            process.send_signal(ending)
        assert process.returncode == status
    reached = last_frame(cache)
    result = cairn(*arguments, "--threads", 1)
    assert f"Solved {600 - reached} frames and reused {reached}" in result.stdout and reached < 600
    assert "%" not in result.stderr  # no progress bar in a log
    assert_same_bits(load_cache(cache, scene), expected)


@needs_posix
def test_a_terminal_gets_a_progress_bar(tmp_path):
    import termios

    save_scene(commotion(), tmp_path / "shot")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    shown = b""
    with subprocess.Popen(command_line("simulate", tmp_path / "shot", "-o", tmp_path / "cache"), stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # which is how Linux ends it
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert re.search(r"Simulating: 100%.* 24/24", shown.decode())


def test_a_bad_scene_or_file_gets_a_brief_error(tmp_path):
    scene = commotion()
    scene.bodies[2].mass = float("nan")
    save_scene(scene, tmp_path / "shot")
    assert "Body 2" in refusal("simulate", tmp_path / "shot", "-o", tmp_path / "cache")
    (tmp_path / "shot").write_text("no scene")
    assert "shot is not a sound scene file" in refusal("simulate", tmp_path / "shot", "-o", tmp_path / "cache")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "COMMAND"),
        ("simulate shot", "--out"),
        ("simulate shot -o cache --threads -1", "0 or more"),
        ("simulate shot -o cache --checkpoint nan", "0 or more"),
        ("bake a.blend -o b.blend --quality best", "draft"),
        ("wedge shot -o takes --vary colour=1", "friction"),
        ("wedge shot -o takes --vary friction=low", "numbers"),
        ("wedge shot -o takes --seeds 0", "1 or more"),
    ],
)
def test_wrong_usage_exits_with_2(line, complaint, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    error = capsys.readouterr().err
    assert complaint in error and len(error.splitlines()) == 2


@pytest.mark.parametrize(("module", "line", "extra"), [("bpy", "demo", "blender"), ("dask", "wedge shot", "cluster")])
def test_a_missing_extra_is_named(module, line, extra, tmp_path):
    code = f"import sys; sys.modules['{module}'] = None; from cairn.cli.main import main; sys.exit(main())"
    arguments = [sys.executable, "-c", code, *line.split(), "-o", tmp_path]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and f'pip install ".[{extra}]"' in result.stderr


def test_a_name_cannot_steer_the_terminal(capsys):
    say("WARNING", "岩\x1b[2J\nfalls")
    assert capsys.readouterr().err == "cairn: warning: 岩\\x1b[2J falls\n"
