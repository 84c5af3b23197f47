"""init's consents, and the line that it recommends."""

import pytest
from support.repos import POLICY

from hyphae.api import Hyphae

KEYS = ("hyphae.drafts", "hyphae.autoSend", "hyphae.code")


def consents(clone):
    return [key for key in KEYS if clone.out("config", "--bool", key, code=None) == "true"]


def parcel_refs(remote):
    return remote.out("for-each-ref", "refs/hyphae/parcels/*/co*/*").splitlines()


def init(clone, **options):
    with clone.inside():
        return Hyphae().init(**options)


@pytest.mark.slow
def test_each_is_off_until_given_and_withdrawing_takes_the_code_off_the_remote(plain, origin):
    said = plain.hyphae("init").stdout
    assert consents(plain) == [] and said.endswith("your unfinished code along too: git hyphae init --auto --code\n")
    assert "can read origin" in said and said.count("\n") == 3

    said = plain.hyphae("init", "--auto", "--code").stdout
    assert consents(plain) == list(KEYS) and said.count("\n") == 1
    assert (init(plain)["auto"], init(plain, auto=False)["code"], consents(plain)) == (True, True, ["hyphae.code"])

    plain.write("README.md", "half done\n")
    for withdrawal, what in ((("init", "--no-code"), "code"), (("uninstall",), "encrypted work")):
        init(plain, code=True)
        assert len(parcel_refs(origin)) == 1
        plain.save("a", task="Never pushed")
        done = plain.hyphae(*withdrawal)
        assert "--code" not in done.stdout and f"Took this clone's {what} off origin" in done.stderr
        assert parcel_refs(origin) == [] and consents(plain) == []
    assert not origin.own_refs() and "Now only on this machine: 1 thread" in done.stderr


def test_a_clone_can_withdraw_a_global_consent(plain):
    plain.git("config", "--global", "hyphae.code", "true")
    assert not init(plain, code=False)["code"] and consents(plain) == []


def test_a_policy_keeps_code_off(plain):
    plain.commit(".hyphae/policy.yaml", POLICY.format("false"))
    reply = init(plain, auto=True, code=True)
    assert (reply["auto"], reply["code"], reply["recommendation"]) == (True, False, "")
    assert "hyphae.code" not in consents(plain) and ".hyphae/policy.yaml forbids" in reply["notices"][0]


@pytest.mark.slow
def test_moving_to_a_home_takes_the_code_off_the_projects_remote(world, plain, origin):
    notes = world.remote("notes")
    plain.machine.clone(notes, init=None)
    plain.write("README.md", "half done\n")
    init(plain, code=True)
    plain.git("push")
    assert len(parcel_refs(origin)) == 1
    init(plain, home="~/notes")
    plain.git("push")
    assert (len(parcel_refs(origin)), len(parcel_refs(notes))) == (0, 1)
