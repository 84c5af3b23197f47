"""The one send: make a `Plan` of what there is, `deliver` it, and `describe` what went.

The end of a push, `leave`, `sync` and the background differ only in the `Occasion`. Two things go, in one push where
the remote allows it: the store's news, as hyphae's commit or on the state ref, and this clone's parcel.
"""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from hyphae.conversation.pause import delete_if_withdrawn
from hyphae.errors import HyphaeError, explain
from hyphae.git import remotes, transfer
from hyphae.git.status import Status
from hyphae.git.transfer import FAILED, REFUSED, Outcome, RefUpdate
from hyphae.machine.capture import capture, mark_sent, save_fruit, was_sent
from hyphae.machine.choices import choices_notes
from hyphae.machine.own_records import (
    OwnRecords,
    follow_later_saves,
    keep_only,
    kept_records,
    mark_in_parcel,
    not_in_parcel,
    own_records,
    written_notes,
)
from hyphae.machine.repo_state import survey_repos
from hyphae.machine.upgrade import take_in, was_upgraded
from hyphae.parcel.contents import Contents, Part
from hyphae.parcel.key import current_key
from hyphae.parcel.ledger import changed_parts, has_changed
from hyphae.records import Record
from hyphae.store.commit import describe_files
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.layout import is_content
from hyphae.store.notes import EVENTS, FRUIT_NOTE, RECORDS
from hyphae.store.store import Store
from hyphae.store.visibility import hide_private, remember_public, rule_files
from hyphae.system.files import home_as_tilde
from hyphae.threads.catalog import Catalog
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel import advice
from hyphae.travel.destination import confirm_place, find_obstacle
from hyphae.travel.publishing import Publication, Published, PushedTip, publication_for
from hyphae.travel.waiting.known import watch_for_a_merge
from hyphae.work.presence import may_have_code
from hyphae.work.stays import PARCEL, STATE, stay

if TYPE_CHECKING:
    from hyphae.parcel.outgoing import Delivered, Outgoing
    from hyphae.results import Stay
    from hyphae.work.manifest import WorkManifest


# These alone are no reason for a send. The fruit has a test of its own, which passes over times and commit ids.
ROUTINE_NOTES = (f"{EVENTS}/", FRUIT_NOTE)
ASKING_SECONDS = 5
PART_NAMES = {Part.NOTES: "Your work", Part.CONVERSATIONS: "The conversation", Part.CODE: "Your code"}


class Occasion(NamedTuple):
    pushed: Sequence[str] = ()  # the commits that the user's push brings to the remote
    going: Sequence[str] = ()  # the names of the local branches among them
    tip: PushedTip | None = None  # where hyphae's commit may go, on the project's own branch
    verify: bool = False  # send even with no news, and make sure that the remote still has the parcel
    afresh: bool = False  # consent was withdrawn, so the parcel's earlier layers must go too
    only_parcel: bool = False  # whoever withdraws may be leaving this remote, and their threads must not go there


class Gathered:
    """Each feature's share of the parcel, once the commits `pushed` have gone. An unused feature is not loaded."""

    def __init__(
        self, store: Store, records: dict[str, bytes], pushed: Iterable[str], statuses: Mapping[str, Status]
    ) -> None:
        """`records` are those that the remote's store lacks, and `statuses` those just taken, by work tree."""
        self.phrases: dict[Part, list[str]] = {part: [] for part in Part}  # what each part holds, in words
        self.stays: list[Stay] = []  # code that is held back
        self.manifest: WorkManifest | None = None
        index: dict[str, bytes] = {}
        conversations: dict[str, bytes | str] = {}
        code = None
        if allows_drafts(store):
            from hyphae.conversation import sending

            talk = sending.share(store)
            index, conversations, self.phrases[Part.CONVERSATIONS] = talk.notes, talk.files, talk.phrases
        else:
            delete_if_withdrawn(store)
        if store.here and (agreed_to_code(store) or may_have_code(store.here)):
            from hyphae.work.share import describe_code, share

            def find_merged(branches: list[str]) -> list[str]:
                from hyphae.threads.shipping import Shipping

                return Shipping(store).merged_among(branches)

            work = share(store, pushed, statuses, find_merged)
            code, self.stays, self.manifest = work.code, list(work.stays), work.manifest
            self.phrases[Part.CODE] = describe_code(work.manifest)
        notes: dict[str, bytes | str] = {
            **store.notes.files(),
            **{f"{RECORDS}/{name}": data for name, data in records.items()},
            **choices_notes(store),
            **index,
        }
        self.contents = Contents(notes, conversations, code)


class Sent:
    def __init__(self, stays: Sequence["Stay"] = (), *, reached_remote: bool = True) -> None:
        self.published: list[str] = []  # records that went on a branch or the state ref
        self.sealed: list[str] = []  # records that went only in the parcel
        self.parts: list[Part] = []  # of the parcel
        self.gathered: Gathered | None = None
        self.commit = ""  # hyphae's commit on the project's branch
        self.stays = list(stays)  # what was meant to go and did not
        self.reached_remote = reached_remote


class Plan:
    """What a send would carry. Making one sends nothing, and writes nothing that travels."""

    def __init__(self, store: Store, occasion: Occasion, fruit: Record | None = None) -> None:
        """`fruit` is given if pre-push has captured it already."""
        take_in(store)
        self.store, self.occasion = store, occasion
        surveys = [] if fruit else survey_repos(store, list(occasion.pushed))
        self.fruit = fruit or capture(store, list(occasion.pushed), surveys=surveys)
        self.statuses = {survey.repo.root: survey.status for survey in surveys if survey.repo and survey.status}

    @cached_property
    def own(self) -> OwnRecords:
        return own_records(self.store, self.statuses.get(self.store.repo.root), self.occasion.pushed)

    @cached_property
    def publication(self) -> Publication:
        own = OwnRecords() if self.occasion.only_parcel else self.own
        return publication_for(self.store, own, self.occasion.going, self.occasion.tip)

    @cached_property
    def gathered(self) -> Gathered:
        return Gathered(self.store, self.own.records, self.occasion.pushed, self.statuses)

    @property
    def may_have_news(self) -> bool:
        """As `has_news`, but a save that has not been sent is reason enough, which spares working out the rest."""
        return bool(current_key() and not_in_parcel(self.store, kept_records(self.store))) or self.has_news

    @property
    def has_news(self) -> bool:
        if not was_sent(self.store, self.fruit) or self.publication.is_due or self.own.held_back:
            return True
        if not current_key():
            return bool(not_in_parcel(self.store, self.own.records))
        has_failed = any(item["kind"] == PARCEL for item in self.gathered.stays)
        return has_failed or has_changed(self.store, self.gathered.contents, ignoring=ROUTINE_NOTES)

    def preview(self) -> Sent:
        """What `deliver` would send, for a dry run."""
        if obstacle := find_obstacle(self.store) or (None if current_key() else advice.no_key()):
            return Sent(stays=[obstacle], reached_remote=False)
        sent = Sent([*self.own.held_back, *self.gathered.stays])
        sent.published, sent.gathered = self.publication.names, self.gathered
        sent.sealed = [name for name in not_in_parcel(self.store, self.own.records) if name not in sent.published]
        sent.parts = list(changed_parts(self.store, self.gathered.contents))
        return sent


def send(store: Store, occasion: Occasion, fruit: Record | None = None) -> Sent:
    follow_renamed_branches(store)
    if rule_files(store):  # a hidden thread's branch may have been pushed
        with contextlib.suppress(OSError), store.lock:
            hide_private(store)
    follow_later_saves(store)
    plan = Plan(store, occasion, fruit)
    if occasion.verify and store.setup.is_side and not plan.publication.is_due and _fetch_if_moved(store):
        follow_later_saves(store)
        plan = Plan(store, occasion, plan.fruit)
    if occasion.verify or plan.has_news:
        return deliver(plan)
    keep_only(store, plan.own.to_keep, plan.own.kept)
    return Sent()


def deliver(plan: Plan) -> Sent:
    store, publication = plan.store, plan.publication
    save_fruit(store, plan.fruit)
    keep_only(store, plan.own.to_keep, plan.own.kept)
    if obstacle := find_obstacle(store):
        return Sent(stays=[obstacle], reached_remote=False)
    watch_for_a_merge(store)
    if plan.occasion.going:
        remember_public(store, Catalog(store).open_threads(), plan.occasion.going)

    # The parcel rides in the store's push, so it is packed as things will stand if that goes through.
    landing, commits = publication.prepare()
    if commits:
        plan.statuses = {}  # HEAD has moved
    records = {name: data for name, data in plan.own.records.items() if name not in landing}
    with _Push(plan, records, [*plan.occasion.pushed, *commits]) as push:
        published = publication.publish(push)
        sent = push.finish()
    if (landing or commits) and not published.ok and sent.reached_remote:
        with _Push(plan, plan.own.records, plan.occasion.pushed) as again:
            sent = again.finish()
    elif landing and published.ok:
        keep_only(store, {name: data for name, data in plan.own.to_keep.items() if name in records}, plan.own.to_keep)
    if published.names or sent.reached_remote:
        confirm_place(store)
    if sent.reached_remote and was_upgraded(store):
        from hyphae.travel.upgrade import finish_upgrade

        finish_upgrade(store)
    return _joined(plan, published, sent)


def describe(sent: Sent) -> list[str]:
    """A phrase for each thing that went, such as "2 threads"."""
    phrases = describe_files(list(filter(is_content, dict.fromkeys([*sent.published, *sent.sealed]))))
    for part in sent.parts:
        phrases += sent.gathered.phrases[part] if sent.gathered else []
    return phrases


def tell(store: Store, sent: Sent, occasion: Occasion) -> None:
    """After a push: one line on what went, and one on each thing that did not."""
    if phrases := describe(sent):
        remote = remotes.state_remote(store.repo)
        place = f"{remote} of {home_as_tilde(store.repo.root)}" if store.is_home else remote
        listed = f"{', '.join(phrases[:-1])} and {phrases[-1]}" if len(phrases) > 1 else phrases[0]
        how = ", for your own machines only" if sent.sealed and not sent.published else ""
        if sent.commit and (tip := occasion.tip):
            how = f"; HEAD moved to {sent.commit[:7]}, hyphae's commit on top of {tip.branch}"
            how += "" if tip.name_there == tip.branch else f", pushed as {tip.name_there}"
        store.report.notify(f"Sent {listed} to {place}{how}.", routine=not sent.commit)
    for item in sent.stays:
        store.report.notify(advice.sentence(item))


def _fetch_if_moved(store: Store) -> bool:
    """The state ref may have been deleted or rewound, and then there is news after all."""
    from hyphae.travel.fetch import fetch_state

    repo, state = store.repo, store.state
    if not (state.base and (remote := remotes.state_source(repo))):
        return False
    there = transfer.list_remote(repo, remote, state.ref, timeout=ASKING_SECONDS)
    return there.outcome.ok and there.tips.get(state.ref) != state.base and fetch_state(store, branches=False).ok


def _joined(plan: Plan, published: Published, sent: Sent) -> Sent:
    # With the remote out of reach, one line says it all.
    is_same_cause = published.outcome.verdict == FAILED and not sent.reached_remote and current_key()
    sent.stays = [*([] if is_same_cause else published.stays), *sent.stays, *plan.own.held_back]
    sent.published, sent.commit = list(published.names), published.commit
    sent.sealed = [name for name in sent.sealed if name not in published.names]
    sent.reached_remote = sent.reached_remote and not published.stays
    return sent


class _Push:
    """Pushes the store's refs, and takes the parcel's notes along the first time. `finish` sends what is left of it."""

    def __init__(self, plan: Plan, records: dict[str, bytes], pushed: Sequence[str]) -> None:
        self._plan, self._store, self._records, self._pushed = plan, plan.store, records, pushed
        self._open = contextlib.ExitStack()
        self._outgoing: Outgoing | None = None
        self._waiting: list[RefUpdate] = []
        self._outcomes: dict[str, Outcome] = {}
        self._notes, self._sent = written_notes(plan.store), Sent()

    def __enter__(self) -> Self:
        from hyphae.parcel.outgoing import Outgoing

        store, occasion = self._store, self._plan.occasion
        try:
            if current_key():
                self._sent.gathered = gathered = Gathered(store, self._records, self._pushed, self._plan.statuses)
                outgoing = Outgoing(store, gathered.contents, verify=occasion.verify, afresh=occasion.afresh)
                self._outgoing = self._open.enter_context(outgoing)
                self._waiting = list(self._outgoing.updates)
            else:
                self._fail(advice.no_key())
                mark_sent(store, self._plan.fruit)  # so that only a push with news says it again
        except (HyphaeError, OSError) as error:  # the store must go all the same
            self._fail_with(error)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def __call__(self, update: RefUpdate, options: Sequence[str] = ()) -> Outcome:
        along, self._waiting = self._waiting, []
        outcomes = self._run([update, *along], options)
        self._outcomes = outcomes if along else self._outcomes
        if along and all(outcome.verdict == REFUSED for outcome in outcomes.values()):
            outcomes = self._run([update], options)  # a pre-receive hook refuses all for the sake of one
        return outcomes[update.ref]

    def finish(self) -> Sent:
        try:
            if self._outgoing:
                self._note(self._outgoing.finish(self._outcomes))
        except (HyphaeError, OSError) as error:
            self._fail_with(error)
        return self._sent

    def _note(self, delivered: "Delivered") -> None:
        store, sent = self._store, self._sent
        sent.parts = list(delivered.sent)
        if Part.NOTES in delivered.failures:
            self._fail(advice.not_sent(store, PART_NAMES[Part.NOTES], delivered.failures[Part.NOTES]))
            return
        sent.sealed = not_in_parcel(store, self._records)
        mark_in_parcel(store, self._records, self._notes)
        mark_sent(store, self._plan.fruit)
        for part, outcome in delivered.failures.items():
            self._fail(advice.not_sent(store, PART_NAMES[part], outcome))
        for item in sent.gathered.stays if sent.gathered else []:
            if item["kind"] == PARCEL:
                self._fail(item)
            else:
                sent.stays.append(item)
        if delivered.moved_to_branch:
            store.report.notify("This remote takes only branches, so your encrypted work goes on one under hyphae/.")

    def _run(self, updates: list[RefUpdate], options: Sequence[str]) -> dict[str, Outcome]:
        repo, terminal = self._store.repo, self._store.caller.terminal
        return transfer.push(repo, remotes.state_remote(repo), updates, *options, terminal=terminal)

    def _fail(self, item: "Stay") -> None:
        self._sent.stays.append(item)
        self._sent.reached_remote = False

    def _fail_with(self, error: Exception) -> None:
        explained = explain(error)
        self._fail(
            stay(STATE, f"Your work was not sent. {explained.message}", explained.hint or f"Run: {advice.LEAVE}")
        )
