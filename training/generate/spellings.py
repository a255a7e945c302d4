"""Spells names in scripts that have no list of their own. Russian is the source, as it spells by sound."""

import random
import re
import unicodedata

# The Indic scripts are laid out alike in Unicode, so a name moves between them by an offset.
INDIC_BLOCKS = {
    "hi": 0x900, "mr": 0x900, "ne": 0x900, "bn": 0x980, "pa": 0xA00, "gu": 0xA80, "or": 0xB00, "ta": 0xB80,
    "te": 0xC00, "kn": 0xC80, "ml": 0xD00,
}  # fmt: skip
_NUKTA, _VIRAMA, _CONSONANTS = 0x3C, 0x4D, range(0x15, 0x3A)
LETTER_NAMES = ("ए", "बी", "सी", "डी", "जी", "एच", "जे", "के", "एल", "एम", "एन", "पी", "आर", "एस", "टी", "वी")
"""Latin initials, as Hindi writes them."""

_RUSSIAN = ["дж", *"абвгдеёжзийклмнопрстуфхцчшщыэюяьъ"]
# In the order of _RUSSIAN. A dash is nothing.
_LETTERS = {
    "uk": "дж а б в г д е ьо ж з і й к л м н о п р с т у ф х ц ч ш щ и е ю я ь -",
    "fa": "ج ا ب و گ د - یو ژ ز ی ی ک ل م ن و پ ر س ت و ف ه تس چ ش ش ی - یو یا - -",
    "ur": "ج ا ب و گ ڈ ی یو ژ ز ی ی ک ل م ن و پ ر س ٹ و ف ہ ٹس چ ش ش ی ی یو یا - -",
    "el": "τζ α μπ β γκ ντ ε ιο ζ ζ ι ι κ λ μ ν ο π ρ σ τ ου φ χ τσ τσ σ σ ι ε ιου ια - -",
    "hi": "ज् ा ब् व् ग् ड् े ो ज् ज़् ि य् क् ल् म् न् ो प् र् स् ट् ु फ् ह् ट्स् च् श् श् ि ै यू या - -",
}
_TABLES = {
    language: {theirs: ours.strip("-") for theirs, ours in zip(_RUSSIAN, letters.split(), strict=True)}
    for language, letters in _LETTERS.items()
}
_FULL_VOWELS = dict(zip("ािुेैो", "आइउएऐओ", strict=True))
FROM_RUSSIAN = ("uk", "fa", "ur", "el", *INDIC_BLOCKS)


def from_russian(name: str, language: str) -> str:
    table = _TABLES["hi" if language in INDIC_BLOCKS else language]
    name = re.sub(r"(.)\1", r"\1", name.lower())
    spelt = re.sub("дж|.", lambda letter: table.get(letter[0], ""), name)
    if language in INDIC_BLOCKS:
        # A vowel takes the place of the mark that silences a consonant's own, or else is written in full.
        spelt = re.sub(
            "(?<!य)(्?)([ािुेैो])", lambda found: found[2] if found[1] else _FULL_VOWELS[found[2]], spelt
        )
        spelt = re.sub("ा(?=.्.)", "", spelt).rstrip("्")
        return in_indic_script(spelt, language)
    if language == "el":
        return re.sub("σ$", "ς", re.sub("[αειο](?!υ)", _accented, spelt, count=1)).capitalize()
    if language == "uk":
        return spelt.capitalize()
    if name[0] in "еэиоу":
        return "ا" + spelt
    return re.sub("^ا", random.choice("اآ"), spelt)


def _accented(vowel: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", vowel[0] + "\u0301")


def in_indic_script(name: str, language: str) -> str:
    """An Indic name in another Indic script, with the nearest letter where that script has none."""
    block, letters = INDIC_BLOCKS[language], []
    if not name or ord(name[0]) & ~0x7F == block:
        return name
    for place in (ord(letter) & 0x7F for letter in name if "\u0900" <= letter <= "\u0d7f"):
        nearest = (
            each for each in range(place, max(place - 4, 0), -1) if unicodedata.name(chr(block + each), "")
        )
        if place != _NUKTA and (found := next(nearest, None)):
            letters.append(found)
    # The southern scripts mark a final consonant as having no vowel.
    if block >= INDIC_BLOCKS["ta"] and letters and letters[-1] in _CONSONANTS:
        letters.append(_VIRAMA)
    spelt = "".join(chr(block + place) for place in letters)
    # Tamil has another N for within a word.
    return spelt[:1] + re.sub("ந(?!்த)", "ன", spelt[1:])
