"""The stages of sanitizing one piece of content, in order: walk, read attachments, scan, locate, rewrite.

`Engine.begin` walks the content and looks its texts up in the span cache. `Draft.finish` does the rest. In between, a
caller that has several processes may have them scan the draft's batches.
"""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from nymgate.contract.envelopes import Attachments, Tenant

from . import refusals
from .attachments.reader import Reader, Results, TaskCache
from .cache import Cache, NoCache
from .checkpoints import Checkpoint, is_worth_keeping
from .detect.detector import Detector
from .detect.span import Span
from .document.attachment_plan import AttachmentPlan
from .document.history import HistoryDigests
from .document.leaf import Leaf
from .document.traits import traits_of
from .document.walk import Document
from .keys import Keys
from .placeholders import shapes
from .placeholders.mapping import Entry, Mapping, Minter, scoped_key
from .policy.note import with_name_forms
from .policy.resolve import EffectivePolicy, Policy, Scope
from .refusals import Refusal
from .restore.restorer import Restorer
from .rewrite.hits import Located, merge
from .rewrite.linking import link_names
from .rewrite.locate import ReachesBack, locate
from .rewrite.memories import Memories
from .rewrite.memory import MemoryStore, Recalled
from .rewrite.progress import Progress
from .rewrite.rewriter import Rewriter
from .rewrite.widening import widen_schemas
from .rewrite.written_parts import with_written_parts
from .sanitized import Sanitized
from .scanning import Scan, Scanned, Scanner


class Engine:
    """Holds nothing of any request, so threads may share it."""

    def __init__(
        self,
        detector: Detector,
        policy: Policy,
        keys: Keys,
        cache: Cache | None = None,
        memory: MemoryStore | None = None,
    ) -> None:
        self.policy, self.keys = policy, keys
        self.cache = cache
        self.scanner = Scanner(detector, policy, cache or NoCache())
        self.memories = Memories(memory, keys) if memory else None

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
                raise refusals.unknown_entity_type(name, self.policy.entity_types)
        return Draft(self, content, scope, is_answer, parent, done)

    def task_cache(self, tenant: Tenant) -> TaskCache:
        return TaskCache(self.cache or NoCache(), tenant)

    def restorer(self, mapping: Mapping) -> Restorer:
        return Restorer(mapping, self.policy.placeholder_shapes)

    def remember(self, restored: list[Entry], tenant: Tenant) -> None:
        """Call it before restored values are delivered, so that they stay hidden when they come back."""
        if restored and self.memories:
            self.memories.restored.remember(restored, tenant)


class Draft:
    """One piece of content between `Engine.begin` and `finish`. `scan.batches` is what remains to be scanned."""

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
        self._plan = self._plan_attachments(done) if self._document.attachments else None
        self.attachments = self._plan.attachments if self._plan else []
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
        """Raises Pending as `Engine.begin` does. Where the policy sets `restore_altered`, the argument is ignored."""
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
        link = partial(link_names, document, inherited, self._progress.people)
        if self._checkpoint:
            self._checkpoint.rewrite(located, rewriter, link, self._progress)
        else:
            rewriter.rewrite(located, link)
        rewriter.complete_entries()
        outlines = widen_schemas(document, rewriter.changes, inherited, policy, reasons=self._traits.reasons)
        if self._settings.restore_altered is not None:
            restore_altered = self._settings.restore_altered
        if (located or not self._is_answer) and not self._settings.observe_only:
            document.drop_logprobs()
        refusal, attachments = self._write_attachments(rewriter)

        keeps_history = self._traits.provider_keeps_history or self._parent is not None
        memories = self._engine.memories
        if memories and keeps_history and not (refusal or self._is_answer or for_embedding):
            memories.remember_turn(minter.entries.values(), inherited, self._tenant)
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
        # A numbered placeholder depends on those that later turns hold. With a parent, the provider has the history.
        may_go_on = self._settings.placeholders == "keyed" and not self._is_answer and self._parent is None
        if not (engine.cache and may_go_on and is_worth_keeping(document)):
            return None
        version = engine.scanner.fingerprint(self.policy) + self.policy.digest
        return Checkpoint(engine.cache, document, self._history, self._tenant, version)

    def _scan(self, leaves: list[Leaf]) -> Scan:
        texts = dict.fromkeys(leaf.scanned for leaf in leaves)
        return self._engine.scanner.begin([text for text in texts if text], self._scope)

    def _locate(self, scanned_elsewhere: Iterable[Scanned]) -> Located:
        """Goes on from the checkpoint if it can. If not, the leaves that were skipped are scanned after all."""
        spans, recalled = self.scan.spans(scanned_elsewhere), self._recall()
        if self._progress.leaves:
            if self._checkpoint:
                with suppress(ReachesBack):
                    return self._locate_in(dict(spans), recalled)
            spans |= self._scan(self._document.leaves[: self._progress.leaves]).spans()
            self._progress = Progress()
        return self._locate_in(spans, recalled)

    def _locate_in(self, spans: dict[str, list[Span]], recalled: list[Recalled]) -> Located:
        if self._plan:
            self._plan.add_suspects(spans)
        document, existing, progress = self._document, self._existing_placeholders(), self._progress
        located = locate(document, spans, self.policy, self._inherited, recalled, existing, progress)
        return with_written_parts(located, document, self._inherited, self.policy, existing, progress)

    def _plan_attachments(self, done: Results | None) -> AttachmentPlan | None:
        """None if no file is to be read."""
        found, settings = self._document.attachments, self._settings
        if not found[0].is_alone and (self._is_answer or not settings.reads_attachments):
            return None
        if not (to_read := [each for each in found if not each.is_providers_own]):
            return None
        return AttachmentPlan(
            to_read,
            Reader(self._engine.task_cache(self._tenant), done),
            "allow" if settings.observe_only else settings.unscreened_media,
            redacts=settings.images == "redact" and not settings.observe_only,
        )

    def _write_attachments(self, rewriter: Rewriter) -> tuple[Refusal | None, Attachments]:
        """The request's refusal, whether by a rule or for a file, and what became of the files."""
        refusal = rewriter.refusal()
        # A file that is given alone has no request to stay in, and always becomes its text.
        if not self._plan or refusal or (self._settings.observe_only and not self.attachments[0].is_alone):
            return refusal, Attachments()
        replaced = (
            (each.leaf, (each.start, each.end, each.replacement))
            for each in rewriter.changes
            if each.replacement
        )
        try:
            return None, self._plan.write(replaced)
        except Refusal as error:
            return error, Attachments()

    def _recall(self) -> list[Recalled]:
        memories, has_parent = self._engine.memories, self._parent is not None
        if memories is None or self._is_answer or not self.policy.treatments:
            return []
        return memories.recall(
            self._document, self._history, self._traits, self._tenant, has_parent=has_parent
        )

    def _existing_placeholders(self) -> re.Pattern[str]:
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
