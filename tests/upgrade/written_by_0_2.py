"""Two machines and their remotes as version 0.2.0 left them, in each set-up. All the content is made up.

The archives beside this file were written by running it with the folder that holds 0.2.0's programs:

    PYTHONPATH=tests python tests/upgrade/written_by_0_2.py VENV/bin
"""

import io
import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

from world import BIN, PATH, Clone, Remote, World

HERE = Path(__file__).parent
SETUPS = {"in-repo": [], "side": ["--side"], "home": ["--home", "~/notes"]}
HOST = "https://git.example.com/dev/"
# Derived, or of no use to a test.
LEFT_OUT = re.compile(r"\.sample$|/\.git/(logs|hyphae/cache|hyphae/tmp)/|/\.claude/|/\.local/state/hyphae/keys$")


def machine_in(world, name, **options):
    machine = world.machine(name, **options)
    machine.git("config", "--global", f"url.{world.host.path}/.insteadOf", HOST)
    return machine


def unpack(world, setup, *, key=True):
    """The desk, the laptop, the remote that holds the store, and what `metrics` said on the desk."""
    import hyphae

    places = {"ROOT": world.root, "BIN": BIN, "PACKAGE": Path(hyphae.__file__).parent}
    with tarfile.open(HERE / f"{setup}.tar.xz") as archive:
        for member in archive:
            path = world.root / member.name
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.isfile():
                data = archive.extractfile(member).read()
                for name, place in places.items():
                    data = data.replace(f"@{name}@".encode(), bytes(place))
                path.write_bytes(data)
                path.chmod(member.mode)
    machines = [machine_in(world, name, key=key) for name in ("desk", "laptop")]
    remote = Remote(world.host.path / ("notes.git" if setup == "home" else "shop.git"), world.host.env)
    metrics = json.loads((world.root / "metrics.json").read_text())
    return *(Clone(machine.path / "shop", machine) for machine in machines), remote, metrics


def a_days_work(world, setup, programs):
    world.remote("shop")
    world.remote("notes")
    clones = []
    for name in ("desk", "laptop"):
        machine = machine_in(world, name)
        machine.env["PATH"] = f"{programs}:{PATH}"
        if setup == "home":
            machine.clone(f"{HOST}notes.git", init=None)
        clones.append(machine.clone(f"{HOST}shop.git", init=[*SETUPS[setup], "--code", "--auto"]))
        clones[-1].git("config", "hyphae.autoSend", "false")
    desk, laptop = clones

    desk.hyphae("save", "checkout", "--task", "Speed up the checkout")
    desk.hyphae("know", "add", "--title", "Prices are kept in cents")
    desk.hyphae("remind", "Renew the walrus certificate", "--at", "2099-01-01T09:00Z")
    desk.hyphae("fruit", "--priorities", "Finish the pelican report")
    desk.commit("cart.py", "total = 0\n")
    desk.git("push")
    desk.git("switch", "-qc", "coupon")
    desk.commit("coupon.py", "rate = 10\n")
    desk.hyphae("save", "coupon", "--task", "Take coupons at the till")
    desk.write("coupon.py", "rate = 15\n")
    desk.hyphae("leave")

    laptop.git("pull")
    laptop.hyphae("resume", "checkout")
    laptop.write("README.md", "An edit that exists nowhere else\n")
    laptop.hyphae("arrive", "coupon", "--set-aside")
    laptop.hyphae("save", "refunds", "--task", "Refund in the heron currency")
    laptop.hyphae("know", "add", "--title", "The till rounds half up")
    laptop.hyphae("remind", "Ask about the otter invoice", "--at", "2099-01-02T09:00Z")
    laptop.hyphae("leave")

    desk.write("coupon.py", "rate = 20\n")
    desk.write("till.py", "ibis = True\n")
    rows = [
        {"type": "user", "message": {"role": "user", "content": "Make the marmot coupon stack"}},
        {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "It stacks."}]}},
    ]
    now = desk.run("date", "-u", "+%FT%T.999Z").stdout.strip()
    lines = (json.dumps({"timestamp": now, "cwd": str(desk.path), "gitBranch": "coupon", **row}) for row in rows)
    transcript = desk.machine.write(".claude/projects/shop/one.jsonl", "".join(f"{line}\n" for line in lines))
    call = {"session_id": "one", "transcript_path": str(transcript), "cwd": str(desk.path), "hook_event_name": "Stop"}
    desk.hyphae("turn-end", stdin=json.dumps(call))
    desk.hyphae("leave")
    desk.hyphae("status")
    desk.hyphae("remind", "Never sent: feed the lemur", "--at", "2099-01-03T09:00Z")
    (world.root / "metrics.json").write_text(desk.hyphae("metrics", "--json").stdout)
    return desk.run(programs / "python", "-c", "import hyphae; print(hyphae.__path__[0])").stdout.strip()


def pack(root, places, target):
    with tarfile.open(target, "w:xz") as archive:
        for path in sorted(root.rglob("*")):
            if LEFT_OUT.search(f"{path}/" if path.is_dir() else str(path)):
                continue
            member, data = tarfile.TarInfo(str(path.relative_to(root))), b"" if path.is_dir() else path.read_bytes()
            for name, place in places.items():
                data = data.replace(str(place).encode(), f"@{name}@".encode())
            member.type = tarfile.DIRTYPE if path.is_dir() else tarfile.REGTYPE
            member.size, member.mode = len(data), path.stat().st_mode & 0o755 | 0o200
            archive.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    for setup in SETUPS:
        with tempfile.TemporaryDirectory() as folder:
            world, programs = World(folder), Path(sys.argv[1])
            package = a_days_work(world, setup, programs)
            pack(world.root, {"ROOT": world.root, "PACKAGE": package, "BIN": programs}, HERE / f"{setup}.tar.xz")
