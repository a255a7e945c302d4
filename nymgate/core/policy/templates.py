"""Ready patterns, in RE2's syntax. Where there is a group named `value`, only that group is hidden."""

_EXPIRY_WORDS = (
    r"(?:card)?exp(?:iry|ires?|iration)?(?:[ _-]?date)?|valid[ _-]?(?:thru|through|until)"
    r"|gültig bis|caducidad|scadenza"
)
_MONTH_AND_YEAR = r"(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?\d\d"
_BIC = r"[A-Z]{6}[A-Z0-9]{2}(?:[A-Z0-9]{3})?"
# A label may end a field's name, as in user_dob.
_START = r"(?:\b|_)"
_LINK = r"""(?:["']?\s*[:=]?\s*["']?| is )"""

TEMPLATES = {
    "card_expiry": rf"(?i){_START}(?:{_EXPIRY_WORDS})\.?{_LINK}(?P<value>{_MONTH_AND_YEAR})(?:[^\d/-]|$)",
    "card_track": r"%B\d{12,19}\^[^^]{2,26}\^\d{7,}\??|;\d{12,19}=\d{7,}\??",
    "geo_coordinates": r"-?\b[1-8]?\d\.\d{4,}°?(?: ?[NS])?, ?-?(?:1[0-7]\d|[1-9]?\d)\.\d{4,}(?:°? ?[EW]\b)?",
    "imei": rf"(?i){_START}imei{_LINK}(?P<value>\d{{2}}[ -]?\d{{6}}[ -]?\d{{6}}[ -]?\d)",
    "vehicle_vin": r"\b[A-HJ-NPR-Z0-9][A-HJ-NPR-Z][A-HJ-NPR-Z0-9]{11}\d{4}\b",
    "swift_bic": rf"\b(?i:swift|bic)(?i:[ _/](?:code|bic))?{_LINK}(?P<value>{_BIC})\b",
    "internal_host": r"(?i)\b(?:[a-z0-9-]+\.)+(?:internal|corp|lan|intranet)\b",
    "aws_account": r"\barn:aws[a-z-]*:[a-z0-9-]*:[a-z0-9-]*:(?P<value>\d{12}):",
    "password_hash": r"\$(?:2[aby]\$\d\d\$[./A-Za-z0-9]{53}|(?:argon2(?:id|i|d)|[56y])\$[$,=+./A-Za-z0-9]{20,})",
}
