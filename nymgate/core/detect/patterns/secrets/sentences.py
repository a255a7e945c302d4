"""Secrets that follow their label in a sentence, or as an option's argument."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nymgate.core.detect.patterns.labels import Label
from nymgate.core.detect.patterns.shapes import is_uuid
from nymgate.core.detect.patterns.vocabulary import COPULAS, LINKS, UNSPACED_COPULAS, Kind

from .bounds import Value, value_at, whole_key
from .values import (
    AMBIGUOUS_LABELS,
    is_expression,
    is_literal,
    is_numbered_name,
    is_ordinary,
    looks_chosen,
    looks_random,
    mentions_secret,
)
from .verdicts import Rules, Verdict

_NEXT_WORD = re.compile(r"(?:\*\*)?,? \(?|(?<=[^\0-\u0dff])(?=[!-9A-~])")
_LINK = re.compile(
    rf"(?: (?i:{LINKS}|[—-])(?: now)?:?|:)(?:\*\*)?(?: |\n{{1,2}})| ?(?:{UNSPACED_COPULAS}) ?:? ?"
)
_COPULA = re.compile(rf" (?i:{COPULAS})(?: now)?:? | ?(?:{UNSPACED_COPULAS}) ?:? ?")
_NAME_GOES_ON = re.compile(r'(?<=[\0-\u0dff])[A-Z_."-]')
_SENTENCE_END = re.compile(r"[.!?;] |[\n=。]")
_SENTENCE_REACH = 72
# Every rule wants a copula, or something other than plain words in the sentence. Most sentences have neither.
_PLAIN_WORDS = re.compile(r"(?:[ ,()-]++[A-Z]?[a-z]*+){0,16}+(?<! is)(?:[.?]?\Z|[.?] |[.?]?\n)")
_ENDS_CLAUSE = re.compile(r"[.,;!)\u3000-\ud7af]|[ \t]*(?:\r?\n|\Z)| (?:and|but|und|et|y|e|en|i) ")
_ENDS_ARGUMENT = re.compile(r" -| \\|[ \t]*(?:\r?\n|\Z)")
_OWNER = re.compile(r"\b(?:my|our|his|her|wi-?fi|admin|root|mein|mon|mi|mia|minha|mijn|moje|мой) (?:\w+ )?\Z")


class Mention(NamedTuple):
    """A word that may be the secret that its sentence speaks of."""

    text: str
    label: Label
    lead: str
    """What stands between the label and the word."""
    linked: bool
    """A linking word or a colon leads to it."""
    adjacent: bool
    """Nothing else does."""
    value: Value

    def is_owned(self) -> bool:
        return bool(_OWNER.search(self.text[max(0, self.label.start - 24) : self.label.start].lower()))

    def is_stated(self) -> bool:
        return self.adjacent and bool(_COPULA.fullmatch(self.lead))

    def is_ambiguous(self) -> bool:
        return self.text[self.label.start : self.label.end].lower() in AMBIGUOUS_LABELS


def judge_sentence(text: str, label: Label) -> Iterator[Verdict | None]:
    """A verdict on the next word, and on each that a linking word in the same sentence leads to."""
    if _NAME_GOES_ON.match(text, label.end):
        return
    next_word = _NEXT_WORD.match(text, label.end)
    may_be_option = (
        next_word and text[label.end] == " " and text.find("--", max(0, label.start - 42), label.start) >= 0
    )
    if next_word and may_be_option and whole_key(text, label).startswith("--"):
        if value := value_at(text, next_word.end(), ".,;"):
            yield ARGUMENT_RULES.judge(Mention(text, label, " ", False, True, value), value.start, value.text)
        return
    if _PLAIN_WORDS.match(text, label.end) and not _COPULA.match(text, label.end):
        return
    stop = _SENTENCE_END.search(text, label.end, label.end + _SENTENCE_REACH)
    links = _LINK.finditer(text, label.end, stop.end() + 1 if stop else label.end + _SENTENCE_REACH)
    for lead in (*([next_word] if next_word else ()), *links):
        value = value_at(text, lead.end(), ".,;:?")
        adjacent = text[label.end : lead.start()] in ("", "**")
        linked = lead is not next_word
        # Most words of a sentence are no candidates at all, and this is the quick way to tell.
        if (
            value
            and len(value.text) >= 4
            and ((linked and adjacent) or not value.text.isalpha() or len(value.text) > 15)
        ):
            yield RULES.judge(Mention(text, label, lead[0], linked, adjacent, value), value.start, value.text)


ARGUMENT_RULES = Rules[Mention]()


@ARGUMENT_RULES.keep
def no_argument(it: Mention) -> object:
    """The next option, a variable, or the `PASSWORD` of a usage line."""
    word = it.value.text
    return (
        word[0] == "-"
        or not is_literal(word)
        or (word.isupper() and word.isidentifier() and not looks_chosen(word))
    )


@ARGUMENT_RULES.hide
def generated_argument(it: Mention) -> object:
    return (looks_random if it.label.kind is Kind.KEY else looks_chosen)(it.value.text)


@ARGUMENT_RULES.hide
def word_as_argument(it: Mention) -> object:
    """It must end the command or be followed by an option: "the --password option lets you" is prose."""
    is_whole = it.value.quoted or _ENDS_ARGUMENT.match(it.text, it.value.end)
    return it.label.kind is Kind.PASSWORD and is_whole and not is_ordinary(it.value.text)


RULES = Rules[Mention]()


@RULES.keep
def everyday_label(it: Mention) -> object:
    """ "Key" and "pass" speak of a secret only in "my key …" or "the key is …"."""
    is_everyday = it.label.kind is Kind.KEY or it.is_ambiguous()
    return is_everyday and not (it.is_stated() or (it.adjacent and it.is_owned()))


@RULES.keep
def reference(it: Mention) -> object:
    """A variable, an option, a file, a mail address or the next field of a log line."""
    word = it.value.text
    is_field = not it.value.quoted and re.match(r"[A-Za-z_]+=[^=]", word)
    is_place = re.search(r"@[\w-]+\.[a-z]{2,}\Z|\.[a-z]{2,4}\Z", word[-80:])
    return word[0] == "-" or is_field or is_place or not is_literal(word)


@RULES.hide
def own_password_that_reads_as_code(it: Mention) -> object:
    """ "my password is Two.Words" """
    is_words = re.fullmatch(r"[A-Za-z]+(?:[._][A-Za-z]+)+[0-9]*", it.value.text)
    is_own = it.label.kind is Kind.PASSWORD and it.is_stated() and it.is_owned()
    return is_own and is_words and not mentions_secret(it.value.text)


@RULES.keep
def code(it: Mention) -> object:
    return not it.value.quoted and is_expression(it.value.text)


@RULES.hide
def stated_key(it: Mention) -> object:
    word = it.value.text
    return it.label.kind is Kind.KEY and len(word) >= 20 and looks_random(word) and not is_uuid(word)


@RULES.hide
def chosen_word(it: Mention) -> object:
    """The looser its tie to the label, the longer it has to be."""
    word = it.value.text
    shortest = (8 if it.linked else 12) if it.label.kind is Kind.TOKEN else (4 if it.linked else 6)
    is_long = len(word) >= shortest + (0 if it.adjacent else 3)
    return it.label.kind is not Kind.KEY and is_long and looks_chosen(word) and not is_numbered_name(word)


def _may_be_plain(it: Mention) -> bool:
    word = it.value.text
    is_password = it.label.kind is Kind.PASSWORD and not it.is_ambiguous()
    return is_password and it.linked and it.adjacent and not (is_ordinary(word) or mentions_secret(word))


@RULES.hide
def quoted_password(it: Mention) -> object:
    return it.value.quoted and not looks_chosen(it.value.text) and _may_be_plain(it)


@RULES.hide
def stated_password(it: Mention) -> object:
    """ "My password is lantern." The word must end its clause, and be long unless the password is someone's."""
    word = it.value.text
    is_whole = word.isalpha() and word.isascii() and _ENDS_CLAUSE.match(it.text, it.value.end)
    return it.is_stated() and is_whole and _may_be_plain(it) and (len(word) >= 8 or it.is_owned())
