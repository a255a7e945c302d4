"""Street addresses in the languages that mark their parts with fixed words, such as 路 and 号, or "ул." and "кв."."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from nymgate.core.detect.span import Span
from nymgate.core.detect.view import united

from . import scores
from .rule import Rule, Text

# No address reaches further than this from the word that triggers its rule.
_LONGEST = 250
_NUMBER = "[0-9]{1,5}(?:[-/][0-9]{1,4}){0,2}"
_HAN = "[\u4e00-\u9fff]"
_ARABIC_WORD = "[\u0621-\u06d3]{2,20}"
_NAME = r"[^\W\d_a-zа-я][\w'.-]{0,24}"


class Style(NamedTuple):
    language: str
    trigger: str
    pattern: str
    """Always holds a number: a street's name alone is a place and nobody's address."""


STYLES = [
    Style(
        "Chinese",
        r"(?:路|街|道|巷|弄|段|胡同) ?\d",
        rf"(?:(?![在是于到的往至住址区區市县縣省]){_HAN}){{1,6}}(?:路|街|大道|道|巷|胡同)(?:[一二三四五六七八九0-9]段)?"
        rf"(?: ?{_NUMBER} ?[巷弄]){{0,2}} ?{_NUMBER} ?[号號](?![线線码碼])"
        rf"(?:(?:{_HAN}{{2,8}}?(?:小区|大厦|大廈|花园|花園|公寓|广场|中心|苑))?"
        rf"(?: ?[A-Z0-9]{{1,5}} ?(?:号楼|单元|[院栋棟幢座楼樓层層室]))++)?",
    ),
    Style(
        "Japanese",
        r"丁目|番地|(?:区|市|町)[^\s\d]+\d+-\d",
        rf"(?:(?![区市県都府]){_HAN}){{1,6}}(?:[0-9一二三四五六七八九十]{{1,2}}丁目 ?"
        rf"{_NUMBER}(?:番地?(?:[0-9]{{1,4}}号?)?)?"
        rf"|{_NUMBER}番地(?:の?[0-9]{{1,4}})?)"
        rf"|(?<=[区市町]){_HAN}{{1,6}}[0-9]{{1,2}}-[0-9]{{1,3}}-[0-9]{{1,4}}(?:-[0-9]{{1,4}})?(?![0-9])",
    ),
    Style(
        "Korean",
        r"(?:로|길) ?\d",
        rf"(?<=[시구군읍면] )[가-힣0-9]{{1,10}}(?:로|길)(?: ?[0-9]{{1,4}}번?길)? ?{_NUMBER}"
        rf"(?![0-9년월일시분명개만천억%.])"
        r"(?:,? (?:[가-힣]{2,10} )?[0-9]{1,4}[동층호]){0,3}",
    ),
    Style(
        "Thai",
        "ซอย|ถนน|หมู่",
        rf"{_NUMBER}(?: (?:หมู่(?:ที่)? ?[0-9]{{1,2}}|(?:ซอย|ถนน) ?[\u0e01-\u0e4e]{{2,24}}(?: [0-9]{{1,3}}\b)?)){{1,3}}",
    ),
    Style(
        "Arabic and Persian",
        "شارع|طريق|خیابان|کوچه",
        rf"(?:{_NUMBER} )?(?:شارع|طريق|خیابان|کوچه)(?: {_ARABIC_WORD}){{1,3}}?"
        rf"(?:[،,]? (?:برج|بناية|عمارة|مبنى|کوچه)(?: {_ARABIC_WORD}){{1,2}}?)?"
        rf"(?:[،,]? (?:ال)?(?:شقة|طابق|دور|مبنى|عمارة|بناية|فيلا|منزل|رقم|پلاک|واحد|طبقه)(?: رقم)? {_NUMBER})++",
    ),
    Style(
        "Russian and Ukrainian",
        r"ул[.и]|пр-т|просп|пер[.е]|бульвар",
        rf"(?<!\w)(?:в?ул\.|улиц[аеыу]|вулиц[яі]|пр-т|просп\.|проспекте?|пер\.|переул(?:ок|ке)|бульваре?) ?"
        rf"(?:[0-9]{{1,4}} )?{_NAME}(?: {_NAME})?,? (?:д\. ?|дом |буд\. ?)?{_NUMBER}[а-яА-Я]?(?![\w])"
        rf"(?:,? (?:кв|корп|к|стр|оф|квартира|корпус|офис)\.? ?{_NUMBER}){{0,3}}",
    ),
    Style(
        "Turkish",
        r"\b(?:cad|cd|sok|sk|bulvar)\S* no",
        rf"(?:{_NAME} Mah(?:\.|allesi),? )?(?:{_NAME} |[0-9]{{1,4}}\.? ){{1,2}}"
        rf"(?:Cad\.|Cd\.|Caddesi|Sok\.|Sk\.|Sokak|Sokağı|Bulvarı)"
        rf" No[:.]? ?{_NUMBER}[A-Z]?(?:,? (?:Kat|Daire|[KD])[:.]? ?[0-9]{{1,3}}){{0,2}}",
    ),
    Style(
        "Indonesian",
        r"\b(?:jln?\.?|jalan) ",
        rf"\b(?:Jln?\.?|Jalan)(?: {_NAME}){{1,4}}?,? (?:No\.?|Kav\.?|Nomor) ?{_NUMBER}[A-Z]?"
        r"(?:,? RT\.? ?[0-9]{1,3}(?: ?/ ?| )(?:RW\.? ?)?[0-9]{1,3})?",
    ),
]


def _rule(style: Style) -> Rule:
    compiled = cache(lambda: re.compile(style.pattern))

    cues = cache(lambda: re.compile(style.trigger))

    def find(text: Text) -> Iterator[Span]:
        around_cues = ((cue.start() - _LONGEST, cue.end() + _LONGEST) for cue in cues().finditer(text.lower))
        for start, end in united(around_cues):
            for match in compiled().finditer(text.string, start, end):
                yield Span(*match.span(), "STREET_ADDRESS", scores.LIKELY)

    return Rule(("STREET_ADDRESS",), style.trigger, find)


RULES = [_rule(style) for style in STYLES]
