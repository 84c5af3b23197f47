"""know enable-meaning and disable-meaning. Only this module touches the network, and only for a missing model."""

import os
import shutil
import tempfile
from collections.abc import Callable

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.index.full_text import EVERYTHING
from hyphae.knowledge.index.sources import node_sources
from hyphae.knowledge.results import MeaningEnabled
from hyphae.places.other_stores import reachable_stores
from hyphae.results import Result
from hyphae.search.meaning.availability import (
    ENABLE,
    INSTALL,
    MODEL,
    REVISION,
    SHA256,
    Obstacle,
    Progress,
    has_extra,
    hyphae_cache,
    is_intact,
    is_published_file,
    load_model,
    model_folder,
    set_told,
)
from hyphae.search.query import thread_sources
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde, remove_folder
from hyphae.text.lines import one_line


def enable_meaning(
    store: Store | None,
    *,
    folder: str = "",
    progress: Progress | None = None,
    on_download: Callable[[str], None] | None = None,
) -> MeaningEnabled:
    """Get the model unless it is here, and embed all that this machine's stores hold. A second run goes on from there.

    `folder` holds a copy of the model's repository, and takes the place of the download.
    """
    if not has_extra():
        raise HyphaeError(
            "Search by meaning needs libraries that are not installed.", f"{INSTALL}, then run this again."
        )
    is_missing = not is_intact(model_folder())
    if is_missing:
        _install(expand(folder) if folder else "", on_download)
    try:
        model = load_model(model_folder())
    except Exception as error:  # onnxruntime's errors share no class of their own
        raise HyphaeError(f"The model does not load: {one_line(str(error), 300)}", f"{INSTALL} again.") from None
    from hyphae.search.meaning.similarity import Meaning

    set_told(None)
    meaning = Meaning(model, progress, None)
    stores = reachable_stores(store) if store else []
    for sources_of in (node_sources, thread_sources) if stores else ():
        with Graph(stores, sources_of) as graph:
            meaning.similarity(graph, EVERYTHING, "")
    return {
        "status": "enabled",
        "model": MODEL,
        "path": home_as_tilde(model_folder()),
        "downloaded": is_missing and not folder,
        "embedded": meaning.embedded,
    }


def disable_meaning() -> Result:
    """Remove the model. The vectors stay, for when it is enabled again."""
    if os.path.isdir(model_folder()):
        shutil.rmtree(model_folder())
    set_told(Obstacle.NO_MODEL)
    return {"status": "disabled"}


def _install(source: str, on_download: Callable[[str], None] | None) -> None:
    """The files are checked in a folder of their own, so that no search meets half a model."""
    os.makedirs(hyphae_cache(), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=hyphae_cache()) as scratch:
        if not source and on_download:
            on_download(MODEL)
        arrived = f"{scratch}/model"
        for name in SHA256:
            path = os.path.join(source, name) if source else _download(name, f"{scratch}/download")
            if not os.path.isfile(path):
                raise NotFoundError(
                    f"There is no file {path}.", f"Name a folder with {' and '.join(SHA256)} of {MODEL}."
                )
            if not is_published_file(path, name):
                raise HyphaeError(f"{name} is not the file that {MODEL} published.", "Download it again.")
            os.makedirs(os.path.dirname(f"{arrived}/{name}"), exist_ok=True)
            shutil.copyfile(path, f"{arrived}/{name}")
        remove_folder(model_folder())
        os.rename(arrived, model_folder())
    is_intact(model_folder())  # notes that the files have been checked


def _download(name: str, folder: str) -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from huggingface_hub import hf_hub_download

        return str(hf_hub_download(MODEL, name, revision=REVISION, local_dir=folder, token=False))
    except Exception as error:  # from the hub's client, or from the HTTP library below it
        raise HyphaeError(
            f"The model could not be downloaded: {one_line(str(error), 200)}",
            f"Try again when online. Or copy {' and '.join(SHA256)} of {MODEL} here, and run: {ENABLE} --from FOLDER",
        ) from None
