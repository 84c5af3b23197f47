"""How many secrets the check catches and how many ordinary notes it mangles, beside the scanner Kingfisher.

Kingfisher comes with the `benchmark` extra. It runs offline: it validates no key and looks for no update.
"""

import shutil
import sysconfig
import time
from pathlib import Path

from benchmark import secrets_held_out, secrets_tuning, secrets_unseen
from benchmark.secrets_values import Sample
from benchmark.secrets_yardstick import bare_tokens, flagged_by_kingfisher

from hyphae.records.secrets import has_secret, redact, scannable

COLUMNS = ("set", "what is counted", "of", "hyphae", "Kingfisher")
DRAWS = 5  # a secret counts as caught only if it is with every draw of values, and a note as mangled if it is with any
SETS = {"tuning": secrets_tuning, "held out": secrets_held_out, "unseen": secrets_unseen}
SECRETS = {"TOKENS": "bare tokens caught", "IN_CONTEXT": "secrets in notes, code, config and commands caught"}
HARMLESS = {"IDENTIFIERS": "ids, digests, paths and branches mangled", "ORDINARY": "other tricky notes mangled"}


def samples(template):
    return [Sample(template, seed) for seed in range(DRAWS)]


def is_caught(template):
    return not any(sample.shows_in(redact(sample.text)) for sample in samples(template))


def is_mangled(template):
    return any(redact(sample.text) != sample.text for sample in samples(template))


def made_up_texts(bench):
    folder = bench.world.root / "secret-check"
    folder.mkdir()
    groups = [(name, group, getattr(module, group)) for name, module in SETS.items() for group in SECRETS | HARMLESS]
    files = {}
    for template in (template for *_, templates in groups for template in templates):
        files[template] = [folder / f"{len(files)}-{draw}.md" for draw in range(DRAWS)]
        for file, sample in zip(files[template], samples(template), strict=True):
            file.write_text(sample.text + "\n")
    flagged = flagged_by_kingfisher(folder)
    for name, group, templates in groups:
        ours, every_or_any = (is_caught, all) if group in SECRETS else (is_mangled, any)
        theirs = sum(every_or_any(file in (flagged or ()) for file in files[template]) for template in templates)
        counts = (len(templates), sum(map(ours, templates)), "not installed" if flagged is None else theirs)
        yield (name, (SECRETS | HARMLESS)[group], *map(str, counts))


def formats_of_kingfisher(_bench):
    """A set from another source, which the check has never been tuned on."""
    if program := shutil.which("kingfisher"):
        values = bare_tokens(program)
        caught = sum(value not in redact(f"Use {value} for the nightly job.") for value in values)
        yield "Kingfisher's formats", "bare tokens caught", str(len(values)), str(caught), "its own rules"


def real_code(bench):
    """Python's standard library, with its tests, holds no live secret."""
    library, copy = Path(sysconfig.get_path("stdlib")), bench.world.root / "library"
    copy.mkdir()
    files = [path for path in library.rglob("*.py") if "site-packages" not in path.parts]
    texts = [scannable(file.read_bytes()) for file in files]
    for number, file in enumerate(files):
        shutil.copyfile(file, copy / f"{number}.py")
    began = time.process_time()
    ours = sum(map(has_secret, texts))
    speed = sum(map(len, texts)) / 2**20 / (time.process_time() - began)
    flagged = flagged_by_kingfisher(copy)
    theirs = "not installed" if flagged is None else str(len(flagged))
    yield "Python's library", "files flagged", str(len(files)), f"{ours}, at {speed:.0f} MiB/s", theirs


CASES = (made_up_texts, formats_of_kingfisher, real_code)
