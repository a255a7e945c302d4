"""The stages of sanitizing one piece of content, in order: walk, read attachments, scan, locate, rewrite.

`Engine.begin` walks the content and looks its texts up in the span cache. `Draft.finish` does the rest. In between, a
caller that has several processes may have them scan the draft's batches.
"""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from nymgate.common.config import nearest
from nymgate.contract.envelopes import Attachments, Finding, Tenant

from . import refusals
from .attachments.reader import Reader, Results, Shelf
from .checkpoints import Checkpoint, is_worth_keeping
from .detect.detector import Detector
from .detect.span import Span
from .document.attachment_plan import AttachmentPlan
from .document.history import HistoryDigests
from .document.leaf import Leaf
from .document.media import Attachment
from .document.traits import traits_of
from .document.walk import Document
from .keys import Keys
from .placeholders import shapes
from .placeholders.mapping import Entry, Mapping, Minter, scoped_key
from .policy.note import with_name_forms
from .policy.resolve import EffectivePolicy, Policy, Scope
from .refusals import Refusal
from .restore.restorer import Restorer
from .rewrite.hits import Hit, merge
from .rewrite.linking import link_names
from .rewrite.locate import ReachesBack, locate
from .rewrite.memory import Memory, MemoryStore, Recalled
from .rewrite.progress import Progress
from .rewrite.rewriter import Change, Rewriter
from .rewrite.widening import widen_schemas
from .rewrite.written_parts import with_written_parts
from .scanning import NoCache, Scan, Scanned, Scanner, SpanCache

_is_type_name = re.compile(r"[A-Za-z][A-Za-z_]{0,63}").fullmatch


@dataclass(frozen=True)
class Sanitized:
    content: Any
    changes: list[Change]
    findings: list[Finding]
    # With a refusal, `content` must go nowhere.
    refusal: Refusal | None
    mapping: Mapping
    # What to tell the model, by whether its answer will be restored.
    notes: dict[bool, str | None]
    provider_keeps_history: bool
    attachments: Attachments
    files: list[Attachment]

    @property
    def file(self) -> Attachment | None:
        """The content itself, if it was a file."""
        return next((each for each in self.files if each.is_alone), None)

    @property
    def picture(self) -> bytes | None:
        return self.file.picture if self.file else None


class Engine:
    """Holds nothing of any request, so threads may share it."""

    def __init__(
        self,
        detector: Detector,
        policy: Policy,
        keys: Keys,
        cache: SpanCache | None = None,
        memory: MemoryStore | None = None,
    ) -> None:
        self.policy, self.keys = policy, keys
        self.cache = cache
        self.scanner = Scanner(detector, policy, cache or NoCache())
        self.memory = Memory(memory, keys) if memory else None
        self.kept_turns = Memory(memory, keys, of_kept_turns=True) if memory else None

    def begin(
        self,
        content: Any,
        scope: Scope,
        *,
        is_answer: bool = False,
        parent: Mapping | None = None,
        done: Results | None = None,
    ) -> "Draft":
        """`content` will be changed in place. Raises Refusal for content that cannot be scanned.

        With `done`, no attachment is read here. This and `finish` then raise Pending for the results that it lacks.
        """
        for name in scope.entities:
            if name not in self.policy.entity_types:
                shown = f'"{name}"' if _is_type_name(name) else "named"
                raise refusals.unknown_entity_type(shown, nearest(name[:64], self.policy.entity_types))
        return Draft(self, content, scope, is_answer, parent, done)

    def shelf(self, tenant: Tenant) -> Shelf:
        return Shelf(self.cache or NoCache(), tenant)

    def restorer(self, mapping: Mapping) -> Restorer:
        return Restorer(mapping, self.policy.placeholder_shapes)

    def remember(self, restored: list[Entry], tenant: Tenant) -> None:
        """Call it before restored values are delivered, so that they stay hidden when they come back."""
        if restored and self.memory:
            self.memory.remember(restored, tenant)


class Draft:
    def __init__(
        self,
        engine: Engine,
        content: Any,
        scope: Scope,
        is_answer: bool,
        parent: Mapping | None,
        done: Results | None,
    ) -> None:
        self._engine, self._tenant, self._is_answer, self._parent = engine, scope.tenant, is_answer, parent
        self.policy: EffectivePolicy = engine.policy.resolve(scope)
        self._settings = self.policy.base.settings
        observing = self._settings.observe_only
        self._traits = traits_of(content)
        self._document = Document(
            content, is_answer=is_answer, from_gateway=bool(scope.route), allows_token_ids=observing
        )
        self.attachments = self._attachments_to_read() if self._document.attachments else []
        self._plan = None
        if self.attachments:
            reader = Reader(engine.shelf(scope.tenant), done)
            redacts = self._settings.images == "redact" and not observing
            on_unreadable = "allow" if observing else self._settings.unscreened_media
            self._plan = AttachmentPlan(self.attachments, reader, on_unreadable, redacts=redacts)
        self._scope, self._history = scope, HistoryDigests(self._document)
        self._inherited = parent.entries if parent else []
        self._checkpoint = self._own_checkpoint()
        self._progress = (self._checkpoint and self._checkpoint.load()) or Progress()
        self.scan = self._scan(self._document.leaves[self._progress.leaves :])
        self.scan.cached_characters += sum(
            len(leaf.scanned) for leaf in self._document.leaves[: self._progress.leaves]
        )

    def finish(
        self,
        scanned_elsewhere: Iterable[Scanned] = (),
        *,
        restore_altered: bool = True,
        for_embedding: bool = False,
    ) -> Sanitized:
        """The keywords are what the caller asks for. The policy's own `restore_altered` comes first."""
        document, policy = self._document, self.policy
        for_embedding = (for_embedding or self._traits.is_embedding) and not self._is_answer
        if for_embedding:
            self._checkpoint = None
        located, inherited = self._locate(scanned_elsewhere), self._inherited
        minter = self._minter(for_embedding)
        rewriter = Rewriter(
            document,
            policy,
            minter,
            self._progress.rewritten,
            is_answer=self._is_answer,
            for_embedding=for_embedding,
        )
        self._rewrite(located, rewriter, minter)
        rewriter.complete_entries()
        outlines = widen_schemas(document, rewriter.changes, inherited, policy, reasons=self._traits.reasons)
        if self._settings.restore_altered is not None:
            restore_altered = self._settings.restore_altered
        observing = self._settings.observe_only
        if (located or not self._is_answer) and not observing:
            document.drop_logprobs()
        refusal, attachments = rewriter.refusal(), Attachments()
        # A file that is given alone has no request to stay in, and always becomes its text.
        if self._plan and not refusal and (not observing or self.attachments[0].is_alone):
            replaced = (
                (each.leaf, (each.start, each.end, each.replacement))
                for each in rewriter.changes
                if each.replacement
            )
            try:
                attachments = self._plan.write(replaced)
            except Refusal as error:
                refusal = error

        keeps_history = self._traits.provider_keeps_history or self._parent is not None
        if keeps_history and not (refusal or self._is_answer or for_embedding):
            self._remember_turn(minter)
        entries = [entry for entry in minter.entries.values() if entry.restore or keeps_history]
        return Sanitized(
            content=document.content,
            changes=rewriter.changes,
            findings=rewriter.findings(),
            refusal=refusal,
            mapping=Mapping(
                entries,
                self._traits.json_answer,
                self._settings.tools_for_all_types,
                self._settings.types_by_tool,
                self._settings.restore_link_hosts,
                restore_altered,
                outlines,
            ),
            notes=with_name_forms(policy.notes)
            if restore_altered and rewriter.restores_names
            else policy.notes,
            provider_keeps_history=keeps_history,
            attachments=attachments,
            files=self.attachments,
        )

    def spans(
        self, scanned_elsewhere: Iterable[Scanned] = (), only: Container[str] | None = None
    ) -> list[list[Span]]:
        """For content that is `Texts`: what `finish` would act on in each, or `only` these types of it."""
        treatments = self.policy.treatments
        found = {
            leaf: merge([hit for hit in hits if only is None or hit.entity_type in only], treatments)
            for leaf, hits in self._locate(scanned_elsewhere)
        }
        # A repeat that no detector found has no score of its own, and gets the lowest that counts.
        return [
            [
                Span(
                    each.start,
                    each.end,
                    name := each.entity_type,
                    max(each.score, treatments[name].threshold),
                )
                for each in found.get(leaf, ())
            ]
            for leaf in self._document.leaves
        ]

    def _own_checkpoint(self) -> Checkpoint | None:
        engine, document = self._engine, self._document
        # A numbered placeholder depends on those that later turns hold, and a chain has no history to skip.
        may_go_on = self._settings.placeholders == "keyed" and not self._is_answer and self._parent is None
        if not (engine.cache and may_go_on and is_worth_keeping(document)):
            return None
        version = engine.scanner.fingerprint(self.policy) + self.policy.digest
        return Checkpoint(engine.cache, document, self._history, self._tenant, version)

    def _scan(self, leaves: list[Leaf]) -> Scan:
        texts = dict.fromkeys(leaf.scanned for leaf in leaves)
        return self._engine.scanner.begin([text for text in texts if text], self._scope)

    def _locate(self, scanned_elsewhere: Iterable[Scanned]) -> list[tuple[Leaf, list[Hit]]]:
        spans, recalled = self.scan.spans(scanned_elsewhere), self._recall()
        if self._progress.leaves:
            if self._checkpoint:
                with suppress(ReachesBack):
                    return self._locate_in(dict(spans), recalled)
            spans |= self._scan(self._document.leaves[: self._progress.leaves]).spans()
            self._progress = Progress()
        return self._locate_in(spans, recalled)

    def _locate_in(
        self, spans: dict[str, list[Span]], recalled: list[Recalled]
    ) -> list[tuple[Leaf, list[Hit]]]:
        if self._plan:
            self._plan.add_suspects(spans)
        document, existing, progress = self._document, self._existing(), self._progress
        located = locate(document, spans, self.policy, self._inherited, recalled, existing, progress)
        return with_written_parts(located, document, self._inherited, self.policy, existing, progress)

    def _rewrite(self, located: list[tuple[Leaf, list[Hit]]], rewriter: Rewriter, minter: Minter) -> None:
        document, progress = self._document, self._progress
        link = partial(link_names, document, self._inherited, progress.people)
        if not self._checkpoint:
            rewriter.rewrite(located, link)
            return
        # The fields beside the history come last in every turn, so the checkpoint is taken before them.
        beside = set(document.leaves[document.turns.end :])
        rewriter.replay()
        rewriter.rewrite([each for each in located if each[0] not in beside], link)
        if progress.leaves < document.turns.end and not rewriter.refusal():
            rewriter.record_changes(progress.leaves)
            progress.leaves, progress.entries = document.turns.end, list(minter.entries.values())
            self._checkpoint.save(progress)
        rewriter.rewrite([each for each in located if each[0] in beside], link)

    def _attachments_to_read(self) -> list[Attachment]:
        found = self._document.attachments
        if not found[0].is_alone and (self._is_answer or not self._settings.reads_attachments):
            return []
        return [each for each in found if not each.is_providers_own]

    def _recall(self) -> list[Recalled]:
        memory, turns = self._engine.memory, self._document.turns
        if memory is None or self._is_answer or not self.policy.treatments:
            return []
        may_be_signed = self._traits.reasons or bool(turns.signed)
        goes_on = may_be_signed or self._traits.has_tools or bool(turns.answers)
        memories, traits = [memory], self._traits
        if (
            self._engine.kept_turns
            and traits.may_continue
            and (self._parent is None or traits.shares_history)
        ):
            memories.append(self._engine.kept_turns)
        return [
            place
            for each in memories
            for place in each.recall(
                self._document, self._history, self._tenant, goes_on=goes_on, may_be_signed=may_be_signed
            )
        ]

    def _remember_turn(self, minter: Minter) -> None:
        """A later turn may come without this one's token: its gateway may have lost it, or never carry one."""
        if kept_turns := self._engine.kept_turns:
            earlier = {entry.placeholder for entry in self._inherited}
            added = (entry for placeholder, entry in minter.entries.items() if placeholder not in earlier)
            kept_turns.remember(added, self._tenant)

    def _existing(self) -> re.Pattern[str]:
        """Matches the placeholders that the content may hold already, which must stay as they are."""
        tagged = self.policy.placeholder_shapes.exact
        if self._is_answer and self.policy.same_length:
            return re.compile(f"{tagged.pattern}|{shapes.SAME_LENGTH.pattern}")
        return tagged

    def _minter(self, for_embedding: bool) -> Minter:
        document = self._document
        must_be_stable = (
            for_embedding
            or self._is_answer
            or self._parent
            or self._traits.needs_stable_placeholders
            or bool(document.turns.signed)
        )
        numbered = self._settings.placeholders == "numbered" and not must_be_stable
        # A keyed placeholder in the text already stands for the same value. A numbered one could be anyone's.
        taken = (
            {each for leaf in document.leaves for each in shapes.TAGGED.findall(leaf.text)}
            if numbered
            else ()
        )
        return Minter(
            scoped_key(self._engine.keys.placeholders, self._tenant, self._settings.placeholder_scope),
            inherited=self._inherited or self._progress.entries,
            is_answer=self._is_answer,
            numbered=numbered,
            taken=taken,
        )
