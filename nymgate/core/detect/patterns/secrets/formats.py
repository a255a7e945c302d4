"""Secrets that a format gives away: URLs, headers and command lines."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.rule import Rule, Text
from nymgate.core.detect.patterns.shapes import is_uuid
from nymgate.core.detect.span import Span

from .values import is_issued, is_literal, looks_generated, looks_random

_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`;|-][^\s"'`;|]*+))"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_COOKIES = re.compile(
    r"""(?:cookie["']?\s?[:=]|--cookie| -b(?= ["'])) ?["']?((?:[\w.%-]{1,80}=[^\s;"']*+(?:; ?)?)++)"""
)
_COOKIE = re.compile(r"([^\s;=]+)=([^\s;]+)")
_SESSION_COOKIE = re.compile("sess|sid|auth|token|csrf|xsrf|jwt|login|remember|key")

_NOT_AFTER_PROPERTY = "".join(
    f"(?<!{word})"
    for word in ("ID", "SHA", "SHA1", "SHA256", "SHA512", "MD5", "HASH", "SUM", "DIGEST", "COMMIT", "REV", "REVISION",
                 "REF", "VERSION", "TAG", "NAME", "PATH", "DIR", "FINGERPRINT", "GPG_KEY", "PUBLIC_KEY", "ADDRESS")
)  # fmt: skip

_LIST = re.compile(
    r"""(?:(?:api|access|secret)[_-]?key|token|secret|password)s["']? ?[:=] ?"""
    r"""(\[[^\[\]{}:]{1,1000}+|(?:\r?\n[ \t]{0,24}- \S{1,256}+){1,6})"""
)
_LIST_ITEM = re.compile(r"\w[\w+/=.~-]*+")


def _rule(trigger: str, pattern: str, accept: Callable[[str], bool], score: float) -> Rule:
    """The secret is the last group that matched."""
    compiled = cache(lambda: re.compile(pattern))

    def find(text: Text) -> Iterator[Span]:
        for match in compiled().finditer(text.string):
            group = match.lastindex or 0
            if accept(match[group]):
                yield Span(*match.span(group), "SECRET", score)

    return Rule(("SECRET",), trigger, find)


def find_cookies(text: Text) -> Iterator[Span]:
    for header in _COOKIES.finditer(text.lower):
        for cookie in _COOKIE.finditer(text.string, *header.span(1)):
            name, value = cookie[1].lower(), cookie[2]
            if name in ("domain", "path", "expires") or not is_literal(value):
                continue
            if looks_random(value) or (len(value) >= 6 and _SESSION_COOKIE.search(name)):
                yield Span(*cookie.span(2), "SECRET", scores.DISTINCTIVE)


def find_listed_secrets(text: Text) -> Iterator[Span]:
    for listed in _LIST.finditer(text.lower):
        for item in _LIST_ITEM.finditer(text.string, *listed.span(1)):
            if looks_random(item[0]) and is_literal(item[0]):
                yield Span(*item.span(), "SECRET", scores.DISTINCTIVE)


def _is_unnamed_key(value: str) -> bool:
    return (
        looks_random(value)
        and is_issued(value)
        and not is_uuid(value)
        and not re.search("[a-z]{3}[/_-][a-z]{3}", value)
    )


def _is_url_password(value: str) -> bool:
    return is_literal(value) and not re.match(r"[0-9]{1,5}[/?#]", value)


def _is_credential(value: str) -> bool:
    return is_literal(value) and looks_generated(value) and value != "realm="


RULES = [
    Rule(("SECRET",), r"cookie[\"']?\s?[:=]|--cookie| -b [\"']", find_cookies),
    Rule(("SECRET",), r"(?:key|token|secret|password)s[\"']? ?[:=]", find_listed_secrets),
    _rule(
        r"://[^\s/:]*:",
        r"""://[^\s/:"'<>]{0,128}+:(?![0-9]{1,5}["<>])"""
        r"""((?:[^\s@"<>](?!://)|(?<=\w)["<>](?=\w)){1,512}+(?:@[^\s@/"'<>,;]{0,64}+(?=@))*+)@(?=[\w\[$<{/])""",
        _is_url_password,
        scores.CERTAIN,
    ),
    # A database's path holds no "@", so an unescaped password reaches to the last one.
    _rule(
        r"(?:sql|postgres|mongodb|redis|amqp)[a-z0-9+]*://",
        r"""(?:sql|postgres|mongodb|redis|amqp)[a-z0-9+]{0,16}://[^\s/:"'<>]{0,128}+:"""
        r"""(?![0-9]{1,5}[/?])([^\s"'<>,;=:]{1,128})@(?=\w)""",
        is_literal,
        scores.CERTAIN,
    ),
    _rule(
        r"oracle:|sqlplus |(?:exp|imp)dp ",
        r"""(?:oracle:(?:thin|oci):|\b(?:sqlplus|expdp|impdp) (?:-\w+ )?)\w{1,64}/([^\s"'@]{1,128})""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    # In a connection string only a semicolon ends a value.
    _rule(
        r";(?:password|pwd)=",
        r"""(?<=\S);(?i:password|pwd)=([^\s;"'=]{1,64}+(?: [^\s;"'=]{1,64}+){1,4})(?=[;"'])""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    # ODBC puts braces around a value that holds a semicolon, and doubles a closing brace.
    _rule(
        r"(?:password|pwd)=\{",
        r"""(?i:password|pwd)=\{((?![\w.\[\]()']*+\}|\{)(?:[^}\n]|\}\}){1,128}+)\}(?=[;"'\s]|\Z)""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"[?&](?:app_?id|api_?id|code|ticket)=",
        r"[?&](?i:app_?id|api_?id|code|ticket)=([\w.~-]{24,}+=*)",
        _is_unnamed_key,
        scores.LABELLED,
    ),
    # An env file often names a key after its vendor alone.
    _rule(
        r"(?-i:[A-Z0-9_])=[\"']?[\w+/-]{8}",
        rf"""(?m)^[ \t]*(?:export |- |ENV )?[A-Z][A-Z0-9_]{{2,40}}+{_NOT_AFTER_PROPERTY}="""
        rf"""["']?([\w+/-]{{24,}}+=*)["']?\r?$""",
        _is_unnamed_key,
        scores.LIKELY,
    ),
    _rule(r"://[\w-]+@", r"://([\w-]{20,}+)@", looks_random, scores.DISTINCTIVE),
    _rule(
        r"@(?:tcp|unix)\(", r"(?<!\w)\w{1,64}+:([^\s\"'`]{1,128})@(?:tcp|unix)\(", is_literal, scores.CERTAIN
    ),
    _rule(
        r"hooks\.slack\.com/|/api/webhooks/",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        is_issued,
        scores.CERTAIN,
    ),
    _rule(
        r"authorization\W+\w+ ",
        r"(?i:authorization\W{1,8}(?:bearer|basic|token|bot|apikey|api-key|key|oauth|negotiate|ntlm|ssws)) "
        r"([A-Za-z0-9._~+/|:-]{5,}+=*)(?<!\.)",
        _is_credential,
        scores.CERTAIN,
    ),
    _rule(
        r"mysql|mariadb|7z ",
        rf"\b(?:mysql\w{{0,8}}|mariadb[\w-]{{0,8}}|7z) {_SAME_COMMAND}(?<= )-p{_ARGUMENT}",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        "(?:sshpass|(?:docker|podman|az|oc|registry|cf) login|redis-cli|sqlcmd|zip) |"
        r"(?-i:mongo)|mosquitto_|ldap[a-z]",
        rf"\b(?:(?:sshpass|(?:docker|podman|az|oc|registry|cf) login"
        rf"|mongo(?:sh|dump|restore|export)?) {_SAME_COMMAND}(?<= )-p"
        rf"|redis-cli {_SAME_COMMAND}(?<= )-a"
        rf"|(?:sqlcmd|(?:un)?zip|mosquitto_[ps]ub) {_SAME_COMMAND}(?<= )-P|ldap\w{{1,8}} {_SAME_COMMAND}(?<= )-w)"
        rf" ?(?![0-9]+:[0-9]+ ){_ARGUMENT}",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        " (?:-u|--(?:proxy-)?user|--auth)",
        rf"\b(?:curl|wget|https?) {_SAME_COMMAND}(?<= )(?:-u|--(?:proxy-)?user|--auth)(?:=| {{0,8}})"
        r"""(?:"[^\s:"]{1,128}:([^"\n]{1,200})"|'[^\s:']{1,128}:([^'\n]{1,200})'|[^\s:]{1,128}:([^\s"'`]++))""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"identified (?:with|by)|password +'",
        r"(?i:identified (?:with \w+ )?by|(?:user|role) [^\n;]{1,80}? password)"
        r" +(?:'([^'\n]{1,200})'|\"([^\"\n]{1,200})\")",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"(?:auth ?= ?|basicauth|credentials?|\.login)\([\"']",
        r"""(?i:auth ?= ?|basicauth|credentials?|\.login)\(["'][^"'\n]{1,128}["'], ?["']([^"'\n]{1,200})["']\)""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"getconnection\(",
        r"""getConnection\([^,\n]{1,200},\s{0,24}[^,\n]{1,80},\s{0,24}"([^"\n]{1,200})"\)""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r'(?:password|secret|token|key)" \{',
        r'variable "\w{0,64}(?:password|secret|token|(?:api|access|secret)_key)" \{'
        r'[^{}]{0,300}?\bdefault {1,16}= "([^"\n]{1,200})"',
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"smbclient |net user ",
        rf"""\bsmbclient {_SAME_COMMAND}-U ?["']?[^\s%]{{1,64}}%([^\s"']++)"""
        r"""|\bnet user \S{1,64} "?([^\s/"][^\s"]*+)"?(?= /[a-zA-Z])""",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"\spassword ",
        r"\blogin \S{1,128}\s{1,16}password (\S++)(?![^\r\n])",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"sudo -s|chpasswd|password-stdin",
        r"""\becho ["']?(?:[\w.-]{1,32}:)?([^\s"'|]{1,200})["']? ?\| ?"""
        rf"(?:sudo -S|(?:sudo )?chpasswd|{_SAME_COMMAND}--password-stdin)",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(
        r"convertto-securestring|htpasswd -",
        rf"(?:(?i:convertto-securestring(?: -string)?)"
        rf"|htpasswd -[A-Za-z]{{0,4}}b[A-Za-z]{{0,4}}(?: \S{{1,200}}){{1,2}}) {_ARGUMENT}",
        is_literal,
        scores.DISTINCTIVE,
    ),
    _rule(r" pass:\S", r"-pass(?:in|out|word)? pass:([^\s\"'`]++)", is_literal, scores.DISTINCTIVE),
]
