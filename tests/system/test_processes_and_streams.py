import io
import os
import resource
import signal
import subprocess
import sys

import pytest

from hyphae.errors import HyphaeError, RecordError
from hyphae.system import process_table
from hyphae.system.child_process import Process
from hyphae.system.files import read_stdin, read_stream


def test_a_command_runs_with_more_than_1023_descriptors_open():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 1200), limits[1]))
    opened = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    try:
        data = b"x" * 300_000
        assert Process(["cat"], dict(os.environ), data, detached=True).finish(30).out == data
    finally:
        for descriptor in opened:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_arguments_keep_their_spaces():
    command = ["sh", "-c", "echo; read line", "title=Fix the -n queue", ""]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as waiting:
        waiting.stdout.read(1)  # it has started
        assert process_table.exact_arguments(waiting.pid) == command


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_shell_is_found_by_the_start_of_its_command_line(has_proc, monkeypatch, need):
    if not has_proc:
        need("ps")
        monkeypatch.setattr(process_table, "_has_proc", lambda: False)
    command = ["sh", "-c", "echo; read line", os.urandom(4).hex()]
    with subprocess.Popen([*command, "more"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as waiting:
        waiting.stdout.read(1)
        assert process_table.shells_running(command) == [waiting.pid]
    assert process_table.shells_running(command) == []


def test_a_command_that_closes_its_output_and_lives_on_is_stopped_at_its_limit():
    assert Process(["sh", "-c", "exec sleep 600 >&- 2>&-"], dict(os.environ), detached=True).finish(0.2).timeout == 0.2
    assert Process(["sh", "-c", "exec >&- 2>&-; sleep 0.1; exit 3"], dict(os.environ)).finish(30).code == 3


def test_a_slow_reader_gets_all_its_input():
    data = b"x" * 300_000
    assert Process(["sh", "-c", "sleep 0.3; cat"], dict(os.environ), data).finish(30).out == data


def test_a_daemon_that_holds_the_pipes_is_not_waited_for():
    result = Process(["sh", "-c", "sleep 600 & echo $!"], dict(os.environ), detached=True).finish(60)
    os.kill(int(result.text), signal.SIGKILL)
    assert result.ok


@pytest.mark.parametrize("detached", [False, True])
def test_a_command_past_its_limit_is_stopped(detached):
    result = Process(["sh", "-c", "trap '' TERM; echo $$; exec sleep 600"], dict(os.environ), detached=detached).finish(
        1
    )
    assert result.reason == "no answer within 1 s" and process_table.inspect(int(result.text)) is None


def test_a_limit_on_silence_spares_a_command_while_it_talks():
    talker = "for word in 1 2 3 4 5 6 7 8; do echo $word; sleep 0.2; done; exec sleep 600"
    result = Process(["sh", "-c", talker], dict(os.environ), detached=True).finish(1.2, while_silent=True)
    assert result.timeout and result.text.endswith("8")


def test_the_argument_block_of_macos():
    block = (4).to_bytes(4, sys.byteorder) + b"/usr/bin/git\0\0\0\0git\0push\0\0-otitle=Fix the queue\0HOME=/x\0"
    assert process_table.split_procargs(block) == ["git", "push", "", "-otitle=Fix the queue"]
    assert process_table.split_procargs(b"") is None


def test_a_login_shell_is_a_shell(tmp_path, monkeypatch):
    ps = tmp_path / "ps"
    ps.write_text("#!/bin/sh\necho '  412 Mon Mar  2 17:40:00 2026 -zsh'\n")
    ps.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert process_table.from_ps(500).name == "zsh"


def test_endless_input_is_refused_at_the_limit(monkeypatch):
    assert read_stream(io.BytesIO(b"abc"), 3) == b"abc"
    with open("/dev/zero") as endless:
        with pytest.raises(RecordError, match="1 MiB"):
            read_stream(endless.buffer)
        monkeypatch.setattr(sys, "stdin", endless)
        with pytest.raises(HyphaeError, match=r"stdin .* 1 MiB"):
            read_stdin()


def test_git_is_seen_to_fail_under_a_caller_that_ignores_its_children(world):
    start = "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.execvp('hyphae', sys.argv[1:])"
    refused = world.host.new_repo("no-remote")
    refused.commit()
    refused.run(sys.executable, "-c", start, "hyphae", "push", "nowhere", "main", code=128)
