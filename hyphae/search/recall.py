"""Choose the knowledge that bears on some work. Showing none is better than showing what merely shares a word."""

import re
from collections.abc import Iterable, Sequence

from hyphae.knowledge.graph import Graph, Node
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.index.sources import node_sources
from hyphae.places.other_stores import reachable_stores
from hyphae.projects.registry import Registry
from hyphae.records import Record
from hyphae.records.node import FACT, PATTERN
from hyphae.search.meaning.availability import open_meaning
from hyphae.search.ranking import Query, Ranked, rank
from hyphae.store.store import Store
from hyphae.text import words
from hyphae.text.words import with_identifier_parts

MOST_BY_FILE, MOST_BY_TASK, MOST_NODES = 3, 3, 5
CANDIDATES, BODY_WIDTH = 30, 240
READ_OF_FIELD, READ_OF_BODY, READ_OF_PROMPT, MOST_PROMPTS = 2000, 20_000, 300, 6
# A brief does not wait longer than this for the model to embed new notes.
EMBEDDING_SECONDS = 1.0
# One word of the subject in a node's title is enough. Otherwise it takes two words, or this cosine.
ENOUGH_WORDS, ENOUGH_COSINE = 2, 0.4
SUBJECT, DETAILS = ("thread_name", "task"), ("next_steps", "open_questions", "decisions", "relevant_files")
_COMMONPLACE = """about add after again all also always any before change check code done each every file files finish
first fix get just keep last let make more must need needs never new next not now old once one only other out over
please run same see set some src still task test tests thing too try two update use used uses using way work write
yes yet"""
COMMONPLACE = frozenset(_COMMONPLACE.split())


def recall(store: Store, capsule: Record, files: Sequence[str], prompts: Sequence[str]) -> list[dict[str, str]]:
    """First the notes that name one of the files, then those that match the task. Colleagues' are only counted."""
    registry = Registry([store])
    if registry.scope.project and registry.scope.project.links:
        registry = Registry(reachable_stores(store))
    if len(registry.stores) == 1 and node_sources(store).is_empty:
        return []
    work = _Work(capsule, files, prompts)
    selection = Selection((FACT, PATTERN), _projects(registry, capsule))
    meaning = open_meaning(store, seconds=EMBEDDING_SECONDS) if work.terms else None
    with Graph(registry.stores) as graph:
        by_task = rank(graph, Query(work.text, work.terms), selection, CANDIDATES, meaning).hits
        by_file = rank(graph, Query("", work.files.shortest_names), selection, CANDIDATES).hits
    scores = {hit.node.id: hit.score for hit in by_task}
    by_file.sort(key=lambda hit: -scores.get(hit.node.id, 0))
    by_file = [hit for hit in by_file if work.files.are_named_in(_text_of(hit.node))]
    by_task = list(filter(work.is_matched_by, by_task))
    withheld = {node.id for node in _distinct(by_file + by_task, []) if node.colleague}
    by_file, by_task = ([hit for hit in hits if not hit.node.colleague] for hits in (by_file, by_task))
    naming = _distinct(by_file, [])[:MOST_BY_FILE]
    matching = _distinct(by_task, naming)[:MOST_BY_TASK]
    names = list(map(words.plain, work.files.shortest_names))
    notes = [*(_note(node, names) for node in naming), *(_note(node, work.terms) for node in matching)]
    return [*notes[:MOST_NODES], *([_count_of(len(withheld))] if withheld else [])]


class _Work:
    def __init__(self, capsule: Record, files: Sequence[str], prompts: Sequence[str]) -> None:
        self.files = NamedFiles([capsule.get("relevant_files", ""), *files])
        # The first prompt tends to state the task, and the last ones where it stands.
        said = [prompt[:READ_OF_PROMPT] for prompt in [*prompts[:1], *prompts[1:][1 - MOST_PROMPTS :]]]
        subject = [capsule.get(field, "")[:READ_OF_FIELD] for field in SUBJECT]
        if not capsule.get("task"):
            subject += said[:1]
        self.text = " ".join(subject).strip()
        self.subject_terms = _terms(self.text)
        details = [*said, *(capsule.get(field, "")[:READ_OF_FIELD] for field in DETAILS)]
        self.terms = _terms(" ".join([self.text, *details]))

    def is_matched_by(self, hit: Ranked) -> bool:
        heading = with_identifier_parts(" ".join([hit.node.title, *hit.node.tags]))
        shared = words.count_present(self.subject_terms, heading)
        shared += words.count_present(self.terms, with_identifier_parts(_text_of(hit.node)))
        return shared >= ENOUGH_WORDS or hit.cosine >= ENOUGH_COSINE


def _projects(registry: Registry, capsule: Record) -> list[str]:
    """This project and those that it links to; but the thread's own, if it is resumed from another project's folder."""
    if foreign := registry.scope.foreign_project_of(capsule):
        return [foreign]
    return [*registry.scope.node_projects, *registry.linked()]


def _terms(text: str) -> list[str]:
    found = (word for word in words.telling_words(text) if word not in COMMONPLACE and not word.isdigit())
    return [word for word in found if len(word) > 2 or words.is_unspaced(word[0])][: words.MOST_TERMS]


def _text_of(node: Node) -> str:
    return " ".join([node.title, *node.tags, node.body[:READ_OF_BODY]])


def _distinct(hits: list[Ranked], shown: list[Node]) -> list[Node]:
    """Each text once, less the superseded nodes and those that are shown already."""
    nodes = {(node.title, node.body): node for node in shown}
    for hit in hits:
        if not hit.superseded_by:
            nodes.setdefault((hit.node.title, hit.node.body), hit.node)
    return list(nodes.values())[len(shown) :]


def _count_of(notes: int) -> dict[str, str]:
    title = f"{notes} note(s) by colleagues bear on this work"
    return {"id": "", "kind": "count", "title": title, "body": "git hyphae know context shows them, with their authors"}


def _note(node: Node, terms: list[str]) -> dict[str, str]:
    body = words.snippet(node.body, terms, BODY_WIDTH)
    return {"id": node.id, "kind": node.kind, "title": node.title[:BODY_WIDTH], "body": body}


# Tell whether a note names one of the files of some work.


PATH = re.compile(r"[\w.@+/-]+")
MOST_FILES = 60
# Many folders have a file of such a name, so a note must name the folder too.
_COMMON_STEMS = "__init__ __main__ index main mod lib init readme utils util types models views tests conftest page"
COMMON_STEMS = frozenset(_COMMON_STEMS.split())


class NamedFiles:
    def __init__(self, listed: Iterable[str]) -> None:
        """Each item is a path, or any text with paths in it."""
        paths = (path for text in listed for path in _paths_in(text))
        self.paths = list(dict.fromkeys(filter(_is_telling, paths)))[:MOST_FILES]

    @property
    def shortest_names(self) -> list[str]:
        """For each file, the least that a note must hold to name it."""
        return list(dict.fromkeys(map(_shortest_name, self.paths)))

    def are_named_in(self, text: str) -> bool:
        """`queue.py` and `hooks/queue.py` both name `src/hooks/queue.py`, and `mail/queue.py` does not."""
        mentions = {f"/{mention}" for mention in _paths_in(text)}
        return any(
            (f"/{path}".endswith(mention) and len(mention) > len(_shortest_name(path))) or f"/{path}/" in f"{mention}/"
            for path in self.paths
            for mention in mentions
        )


def _paths_in(text: str) -> list[str]:
    return [path.removeprefix("./").rstrip("./").lstrip("/") for path in PATH.findall(text)]


def _is_telling(path: str) -> bool:
    """False for a plain word, such as `tests`, which a note may hold for any reason."""
    return ("." in path or "/" in path or path.endswith("file")) and any(map(str.isalpha, path))


def _shortest_name(path: str) -> str:
    *folders, name = path.split("/")
    needs_folder = name.partition(".")[0].lower() in COMMON_STEMS or not _is_telling(name)
    return "/".join([*folders[-1:], name]) if needs_folder else name
