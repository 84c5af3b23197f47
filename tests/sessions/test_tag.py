import os
import subprocess

import yaml

SHOW = 'echo "$HYPHAE_GERMINATED $HYPHAE_GERMINATED_CROSS_MACHINE"'


def test_the_tag_file_and_env(work, arrived):
    script = f'eval "$(git hyphae germinate retry --env)"; {SHOW}'
    assert arrived.run("sh", "-c", script, env={"SPORE_SESSION_ID": "joined-7"}).stdout == "true true\n"
    tag = yaml.safe_load(arrived.read(".hyphae/.last-germination.yaml"))
    assert tag.pop("timestamp")
    assert tag == {"germinated": True, "cross_machine": True, "thread": "retry", "session_id": "joined-7"}
    assert arrived.status() == ""
    assert work.run("sh", "-c", script).stdout == "true false\n"
    assert work.hyphae("germinate", "absent", "--env", code=1).stdout == ""


def test_hosts_that_take_variables_get_them_and_keep_them_current(arrived, hook):
    file = arrived.machine.write("claude-env", "")

    def exported():
        return arrived.run("sh", "-c", f'. "$0"; {SHOW}', file).stdout

    hook(arrived, "claude", env={"CLAUDE_ENV_FILE": str(file)})
    assert exported() == "false false\n"
    arrived.thread("retry")
    assert exported() == "true true\n"
    assert set(hook(arrived, "cursor", session="b2")["env"].values()) == {"false"}
    file.write_text("")
    hook(arrived, "claude", source="resume", env={"CLAUDE_ENV_FILE": str(file)})
    assert exported() == "true true\n"


def test_spore_session_id_comes_before_the_hosts(work, hook):
    env = {"SPORE_SESSION_ID": "joined-7"}
    hook(work, "claude", env=env)
    hook(work, "claude", env=env, session="b2")
    work.save("retry", task="Retry")
    assert work.capsule("retry")["session_id"] == "joined-7"
    assert work.json("metrics")["sessions"]["work"]["total"] == 1


def test_metrics_draws_only_at_a_terminal(arrived, hook):
    hook(arrived, "claude")
    arrived.thread("retry")
    arrived.hyphae("senescence", "retry")
    ours, theirs = os.openpty()
    subprocess.run(["git-hyphae", "metrics"], cwd=arrived.path, env=arrived.env, stdout=theirs, check=True, timeout=60)
    drawn = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    piped = arrived.hyphae("metrics").stdout
    assert "█" in drawn and "under 1h" in drawn and "█" not in piped
    assert "cold" in piped.lower() and "personal" in piped


def test_a_session_start_that_no_host_ran_is_no_session(work):
    work.save("retry", task="Retry")
    work.hyphae("session-start")
    work.thread("retry")
    metrics = work.json("metrics")
    assert (metrics["sessions"], metrics["germination_rate"]) == ({}, 0)
