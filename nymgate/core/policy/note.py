"""The text that tells a model what placeholders are. It must not vary with the content: prompts are cached."""

from collections.abc import Iterable

from .settings import Mode

_INTRO = (
    "Some private values in this conversation have been replaced by placeholders: "
    "a type and a code in angle brackets. Each stands for a real, valid value."
)
_RESTORED = (
    " Copy a placeholder exactly, brackets included, wherever you need its value; the real value is put back"
    " before {} it. Do not remark on placeholders or ask for what they stand for."
)
_HIDDEN = " The values stay hidden. Copy a placeholder exactly where you need it, and never guess its value."
_SAME_LENGTH = " A code between two # signs is a placeholder too, as long as the value it stands for."
# Chosen on the tuning part of the answers benchmark. Given a rule and no example, a model wrote ".first" alone. Given
# short codes, it cut real ones up. Given only examples in JSON, it answered every question in JSON.
_NAME_FORMS = """
Examples:
As JSON: My name is <PERSON_K7QX2MHA>, <EMAIL_ADDRESS_ZT4WB6PD>.
{"name": "<PERSON_K7QX2MHA>", "email": "<EMAIL_ADDRESS_ZT4WB6PD>"}
As JSON, the first_name and last_name of <PERSON_B5RD3WNE>:
{"first_name": "<PERSON_B5RD3WNE>.first", "last_name": "<PERSON_B5RD3WNE>.last"}
What is the email address of Ms <PERSON_K7QX2MHA>.last?
It is <EMAIL_ADDRESS_ZT4WB6PD>."""


def note_for(modes: Iterable[Mode], *, reversible: bool, tools: bool, same_length: bool) -> str | None:
    with_placeholders = {Mode.ANONYMISE_RESTORE, Mode.ANONYMISE, Mode.REDACT}.intersection(modes)
    if not with_placeholders:
        return None
    restored = reversible and Mode.ANONYMISE_RESTORE in with_placeholders
    promise = (
        _RESTORED.format("the user or a tool receives" if tools else "the user reads")
        if restored
        else _HIDDEN
    )
    return _INTRO + promise + (_SAME_LENGTH if same_length else "")


def with_name_forms(notes: dict[bool, str | None]) -> dict[bool, str | None]:
    """Adds how to write a part of a name, to the note for an answer that will be restored."""
    note = notes[True]
    return {**notes, True: note and note + _NAME_FORMS}
