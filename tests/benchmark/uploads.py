"""What a turn that changes one line costs, as the parcel around it grows."""

import random

from benchmark.timing import Command

COLUMNS = ("one changed line, in a parcel of", "bytes pushed", "at most", "`leave`, in units")
RUNS = 3
MOST_BYTES = 20_000


def one_line(bench):
    for files, size in ((1, 1000), (900, 11_000), (1, 10_000_000)):
        desk, dice = bench.clone(init=["--code"]), random.Random(0)
        uploaded = desk.machine.path / "uploaded"
        desk.git("config", "remote.origin.receivepack", f"tee -a '{uploaded}' | git receive-pack")
        for number in range(files):
            desk.write(f"data/{number}.txt", dice.randbytes(size // 2).hex("\n", 30))
        desk.hyphae("leave")

        def add_a_line(desk=desk, uploaded=uploaded):
            desk.write("data/0.txt", desk.read("data/0.txt") + "one more line\n")
            uploaded.write_bytes(b"")

        (units,) = bench.units(Command(desk, "git", "hyphae", "leave", before=add_a_line), runs=RUNS)
        pushed = uploaded.stat().st_size
        measured = f"{pushed:,}{' (missed)' * (pushed > MOST_BYTES)}"
        yield f"{files} file(s), {files * size // 1000:,} KB", measured, f"{MOST_BYTES:,}", f"{units:.0f}"


CASES = [one_line]
