"""Which files hyphae knows, in the store and under the git directory. It commits, sends and checks out no others."""

from hyphae.git.repo import Repo
from hyphae.records.names import is_record_file

STORE = ".hyphae"
ACTIVE, HISTORY, KNOWLEDGE, PROJECTS = "active", "history", "knowledge", "projects"
CONTENT_FOLDERS = (ACTIVE, HISTORY, KNOWLEDGE, PROJECTS)
POLICY = "policy.yaml"
FRUIT, TAG, PATCHES = "fruit.yaml", ".last-germination.yaml", "patches"
# Without it, closing the last thread looks to git like renaming active/, and new threads then conflict.
KEEP = "active/.gitkeep"
# Hyphae's first commit adds it, so that `git archive` and a hosting site's downloads leave the store out.
NOT_IN_ARCHIVES = ".gitattributes"
FRUITS, EVENTS, PARCELS, BRANCHES = "fruits", "events", "parcels", "branches"  # on a state ref that 0.2 wrote
SIDE_MARKER = "side.yaml"
# One of each kind, to ask which of git's attributes hold for the store.
SAMPLE_PATHS = [f"{STORE}/{POLICY}", *(f"{STORE}/{folder}/any.yaml" for folder in CONTENT_FOLDERS)]


def is_content(path: str) -> bool:
    """Whether a path inside the store is something that people write."""
    folder, _, name = path.partition("/")
    return path in (POLICY, KEEP) or (folder in CONTENT_FOLDERS and _is_plain(name) and is_record_file(name))


def is_state(path: str) -> bool:
    """Whether a path belongs on the state ref."""
    folder, *names = path.split("/")
    if not all(map(_is_plain, names)):
        return False
    if folder in (PARCELS, BRANCHES):
        return len(names) == 1 and names[0].endswith(".json")
    if folder in (FRUITS, "reminders"):
        return len(names) == 1 and is_record_file(names[0])
    if folder in (EVENTS, PATCHES):
        return len(names) == 2 and names[1].endswith(".yaml" if folder == EVENTS else ".patch")
    return path == SIDE_MARKER or is_content(path)


def in_store(path: str) -> bool:
    """Whether a path from the top of a work tree is under the store."""
    return path.startswith(STORE + "/") or path == STORE


def _is_plain(name: str) -> bool:
    """Whether a name is one that is safe to write as a single file or folder, and is not hidden."""
    return bool(name) and name[0] != "." and len(name) < 255 and not any(bad in name for bad in "/\\\n\r")


# Every name under `.git/hyphae/`, where a clone keeps what never shows in its work tree.
#
# Installed hooks and earlier releases use these names too, so none may change.


class PrivateFiles:
    """Each attribute is an absolute path. Linked work trees share them all."""

    def __init__(self, repo: Repo) -> None:
        self.folder = folder = f"{repo.common_dir}/hyphae"

        # Shared by every command
        self.lock = f"{folder}/lock"  # one writer at a time
        self.state = f"{folder}/state"  # the state ref as plain files, with what has not been sent yet
        self.journal = f"{folder}/journal"  # recent saves, for `log` and `restore`
        self.kept = f"{folder}/journal/kept"  # the records written here that the remote's store lacks so far
        self.notes = f"{folder}/notes"  # the fruit, events and reminders, which the parcel carries
        self.cache = f"{folder}/cache"  # derived from files and git objects; deleting it changes no answer
        self.machine = f"{folder}/machine"  # the names and installation ids that this clone has written under
        self.upgrade = f"{folder}/upgrade.json"  # how far what version 0.2.0 stored has been taken in
        self.plain_fruits = f"{folder}/plain-fruits"  # its fruits, as they were at the upgrade
        self.tmp = f"{folder}/tmp"  # throwaway indexes

        # Written by init
        self.scripts = f"{folder}/hooks"  # the copy of githooks/
        self.forwarders = f"{folder}/forward"  # the hooks folder that forwards to a shared one
        self.before_init = f"{folder}/before.json"  # how the clone stood, for `uninstall`
        self.home_only = f"{folder}/home-only"  # marks a repo that only serves as other projects' home
        self.home_users = f"{folder}/projects"  # the projects whose home this is

        # Pushes and fetches
        self.armed_pushes = f"{folder}/armed"  # the pushes under way
        self.armed_lock = f"{folder}/armed.lock"
        self.fruit_sent = f"{folder}/fruit.sent"  # the fingerprint of the last fruit that went
        self.records_sent = f"{folder}/records.sent"  # the threads and nodes that the parcel on the remote holds
        self.fetch_tried = f"{folder}/fetch.tried"
        self.fetch_done = f"{folder}/fetch.done"
        self.fetched_branches = f"{folder}/fetched-branches"  # where the remote's branches stood at hyphae's last fetch
        self.state_place = f"{folder}/state.place"  # the remote that state is allowed to go to
        self.state_refusal = f"{folder}/state.refusal"  # why the remote refused the state ref at the last try
        self.unanswered_push = f"{folder}/push.unanswered"  # hyphae's commit, while unknown whether the remote got it
        self.hook_firings = f"{folder}/firings"

        # What the user has been told
        self.known = f"{folder}/known"  # the versions of the store that the hooks have looked at
        self.seen = f"{folder}/seen.json"  # what was announced, resumed or taken up
        self.watched = f"{folder}/watched"  # the branches that own machines stand on; the hooks read it

        # Sessions, threads and knowledge
        self.sessions = f"{folder}/sessions.json"
        self.latest_session = f"{folder}/session.latest"
        self.editor_files = f"{folder}/drafts"  # what `sporulate --edit` opens
        self.vectors = f"{folder}/vectors"  # outside the cache, so that a new index embeds nothing again
        self.project_anchors = f"{folder}/project-anchors"  # every remote URL that this clone has saved threads under
        self.allowed_values = f"{folder}/allowed-values"  # digests of the false alarms that the user allowed
        self.withheld = f"{folder}/withheld"  # text that a save redacted, sealed with the code that the reply gave

        # Parcels
        self.parcel = f"{folder}/parcel"  # this clone's id, its outbox, what it has sent, and its take-overs
        self.received = f"{folder}/received"  # the other clones' verified parcels: CLONE/notes/ holds plain files
        self.incoming = f"{folder}/incoming"  # their layers, and the highest counter that each has shown
        self.work = f"{folder}/work"  # snapshots of unfinished code, what was sent of it, and the take-overs
        self.set_aside = f"{folder}/set-aside"  # the work that `arrive` put away, for `--undo`
        self.patches = f"{folder}/patches"  # local diffs, where git would show them under .hyphae/patches
        self.arrival_lock = f"{folder}/arrival.lock"

        # Conversations and the background send
        self.conversations = f"{folder}/conversations"
        self.briefs = f"{folder}/briefs"  # what `continue` last gave a host to read, in each work tree
        self.session_drafts = f"{folder}/session-drafts"  # release 0.2's, until they have become conversations
        self.transcript_bookmarks = f"{folder}/transcripts.json"  # how far each session's transcript has been read
        self.drafts_pause = f"{folder}/drafts.pause"  # when consent to conversations was last missing
        self.drafts_lock = f"{folder}/drafts.lock"
        self.leave_lock = f"{folder}/leave.lock"  # one `leave` at a time
        self.sender_lock = f"{folder}/sender.lock"  # held by the background process for as long as it lives
        self.send_wanted = f"{folder}/send.wanted"  # something has changed since the background send began
        self.send_started = f"{folder}/send.started"  # when the latest background sends began
        self.send_owed = f"{folder}/send.owed"  # the last background send has not reached the remote
        self.watcher_lock = f"{folder}/watcher.lock"  # held by the process that watches a running turn
        self.send_failed = f"{folder}/send.failed"  # why the last background send failed, until the user is told
        self.untold_start = f"{folder}/untold-start"  # sessions whose host dropped the session-start text

    def index_lock(self, index: str) -> str:
        return f"{self.folder}/{index}-index.lock"


def is_capsule(path: str) -> bool:
    return path.startswith((f"{ACTIVE}/", f"{HISTORY}/")) and path != KEEP
