"""carry: which ignored files the patterns name, and who may set them."""

import pytest

from hyphae.api import Hyphae, NotFoundError, UsageError
from hyphae.store.store import open_store
from hyphae.work.share import share


@pytest.fixture
def desk(world):
    clone = world.machine("desk").clone(world.remote())
    clone.commit(".gitignore", ".env*\ncerts/\nnode_modules/\n")
    for name in (".env", ".env.local", "api/.env", "certs/dev.pem", "certs/old/a.key", "node_modules/x/.env"):
        clone.write(name, f"{name}\r\n")
    return clone


def manifest_of(clone):
    with clone.inside():
        return share(open_store()).manifest


def test_patterns_name_ignored_files_which_go_byte_for_byte_without_other_code(desk):
    desk.git("config", "core.autocrlf", "true")
    desk.write("draft.txt", "no consent for this\n")
    reply = desk.json("carry", ".env", "certs/*.pem", ".env")
    assert (reply["status"], reply["patterns"]) == ("ok", [".env", "certs/*.pem"])
    assert reply["files"] == [".env", "api/.env", "certs/dev.pem"]
    manifest = manifest_of(desk)
    assert manifest.works == {} and list(manifest.carried["."].entries) == reply["files"]
    assert manifest.carried["."].entries[".env"] == f"100644 {desk.out('hash-object', '--no-filters', '.env')}"
    desk.write(".hyphae/policy.yaml", "patches_cross_machine: false\n")
    assert manifest_of(desk).tips == []

    with desk.inside():
        assert Hyphae().carry(".env", "certs/*.pem", remove=True)["patterns"] == []
        assert Hyphae("api").carry("./.env", "../certs/")["files"] == ["api/.env", "certs/dev.pem", "certs/old/a.key"]
        with pytest.raises(NotFoundError, match="not among"):
            Hyphae().carry("other", remove=True)
        for outside in ("../elsewhere", ".git/config", "", "!.env"):
            with pytest.raises(UsageError, match="names no file"):
                Hyphae().carry(outside)


def test_neither_a_tracked_file_nor_the_global_config_can_set_a_pattern(desk):
    desk.commit("shared.gitconfig", "[hyphae]\ncarry = .env\n")
    desk.git("config", "include.path", "../shared.gitconfig")
    desk.git("config", "--global", "hyphae.carry", "certs")
    assert desk.json("carry")["patterns"] == [] and manifest_of(desk).tips == []
