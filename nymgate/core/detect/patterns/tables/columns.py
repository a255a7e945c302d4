"""What a header says that its column holds, and whether a cell has that shape."""

import re

from nymgate.core.detect.patterns import fields, labelled
from nymgate.core.detect.patterns.births import is_birth_date
from nymgate.core.detect.patterns.labels import find_labels, kind_named, lower
from nymgate.core.detect.patterns.secrets.values import is_literal, looks_random
from nymgate.core.detect.patterns.vocabulary import MARKS, Kind

HEADER_CELL = re.compile(rf"(?:[^\W\d]|[#%_])[\w{MARKS} #%/().:'°?&$€£+\[\]・-]{{0,64}}|(?:19|20)[0-9]{{2}}|")
_LOWER_CASE_NAME = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+){0,3}")
# Under "surname" a name counts with whatever was typed around it: `**Quill**`, `Quill (née Reed)`.
_DECORATED_NAME = re.compile(r"(?s)(?=.{2,100}\Z)(?:<\w+>|[\W_]){0,8}[^\W\d_a-z][^\W\d_A-Z]++(?![\w(]).*")
# As spreadsheets count days
_DAY_NUMBER = re.compile(r"[1-4][0-9]{4}(?:\.0)?")
_NUMBER = re.compile(r"[+(]?[0-9][0-9 ()./-]{5,24}(?: ?(?:x|ext\.?) ?[0-9]{1,6})?")
_CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ./_+()-]{2,42}")
_WORDS_IN_CODE = re.compile(r"[a-z]{3}[ (]| [a-z]{3}|[A-Z]{4}\(")
# These head a personal column only when nothing stands before them: `name`, but not `product name`.
_UNQUALIFIED_ONLY = frozenset({Kind.NAME, Kind.KEY, Kind.CARD, Kind.HOLDER, Kind.BUILDING, Kind.BORN})


def kinds_of(names: list[str]) -> list[Kind | None]:
    """For each name in a header, what its column holds. None for a column that need not be read."""
    kinds = [column_kind(name.strip(" \t\r\n\"'`*[]")) for name in names]
    unread = {Kind.EMAIL}  # its shape gives a mail address away
    if fields.PERSONAL_KINDS.isdisjoint(kinds):
        unread.add(Kind.NAME)
    if fields.STREET_KINDS.isdisjoint(kinds):
        unread.add(Kind.BUILDING)
    return [None if kind in unread else kind for kind in kinds]


def is_heading(cell: str) -> bool:
    return kind_named(cell.strip("*:")) is not None


def column_kind(name: str) -> Kind | None:
    name = name.partition(" (")[0].rstrip(".")
    lowered = lower(name)
    labels = find_labels(name, lowered)
    if not labels or labels[-1].end != len(name) or name.count(" ") > 4:
        return None
    label = labels[-1]
    if label.kind in (Kind.TOKEN, Kind.KEY) and label.numbered:
        return None
    if label.kind in _UNQUALIFIED_ONLY and label.start and not labelled.is_numbered(lowered, label):
        return None
    return label.kind


def cell_type(kind: Kind, value: str, in_full_row: bool = True) -> str | None:
    """In a row with too many or too few cells the columns may have slipped, so only numbers count there."""
    match kind:
        case Kind.PHONE | Kind.CALL if _NUMBER.fullmatch(value) and labelled.is_phone(value, 7):
            return "PHONE_NUMBER"
        case Kind.PLATE if labelled.is_plate(value):
            return "ID_NUMBER"
        case Kind.DOCUMENT | Kind.HOLDER | Kind.CARD | Kind.IBAN | Kind.PLATE:
            if _CODE.fullmatch(value) and labelled.is_code(value, 5) and not _WORDS_IN_CODE.search(value):
                return labelled.code_type(kind, value)
        case Kind.BIRTH_DATE | Kind.BORN if len(value) <= 40 and (
            is_birth_date(value) or _DAY_NUMBER.fullmatch(value)
        ):
            return "DATE_OF_BIRTH"
        case _ if not in_full_row:
            return None
        case Kind.PERSON | Kind.NAME if fields.is_name(value):
            if fields.PERSON_NAME.fullmatch(value) or (
                kind is Kind.PERSON
                and (_LOWER_CASE_NAME.fullmatch(value) or _DECORATED_NAME.fullmatch(value))
            ):
                return "PERSON"
        case Kind.STREET | Kind.ADDRESS | Kind.UNIT | Kind.BUILDING if fields.is_address_part(kind, value):
            return "STREET_ADDRESS"
        case Kind.PASSWORD if len(value) >= 4 and " " not in value and value[0] not in ":@?":
            return "SECRET" if is_literal(value) else None
        case Kind.TOKEN | Kind.KEY if looks_random(value):
            return "SECRET"
        case Kind.PIN if value.isdigit() and 3 <= len(value) <= 10:
            return "SECRET"
    return None
