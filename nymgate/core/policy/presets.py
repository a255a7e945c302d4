"""Named additions to a policy. They turn types on or look harder, and never choose a stricter mode."""

from .settings import EntitySettings, Layer, Pattern, PresetName

_EAGER = 0.3


def _preset(*, on: tuple[str, ...], eager: tuple[str, ...] = (), templates: tuple[str, ...] = ()) -> Layer:
    return Layer(
        entities=dict.fromkeys(on, EntitySettings()) | dict.fromkeys(eager, EntitySettings(threshold=_EAGER)),
        patterns=tuple(Pattern.model_validate({"template": name}) for name in templates),
    )


_IDENTIFYING = (
    "PERSON",
    "STREET_ADDRESS",
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "IP_ADDRESS",
    "MAC_ADDRESS",
    "ID_NUMBER",
    "DATE_OF_BIRTH",
)

PRESETS: dict[PresetName, Layer] = {
    "gdpr": _preset(on=(*_IDENTIFYING, "LOCATION", "ORGANIZATION"), templates=("geo_coordinates", "imei")),
    "hipaa": _preset(
        on=(*_IDENTIFYING, "US_SSN", "LOCATION", "ORGANIZATION", "DATE_TIME", "URL"),
        templates=("geo_coordinates", "imei", "vehicle_vin"),
    ),
    "pci": _preset(on=("PERSON", "SECRET"), eager=("CREDIT_CARD",), templates=("card_expiry", "card_track")),
    "ccpa": _preset(
        on=(*_IDENTIFYING, "US_SSN", "CREDIT_CARD", "LOCATION", "URL"),
        templates=("geo_coordinates", "imei"),
    ),
    "secrets": _preset(on=(), eager=("SECRET",), templates=("password_hash",)),
}

PRIVACY_PRESETS = frozenset(name for name, preset in PRESETS.items() if "PERSON" in preset.entities)
"""These hide every name, public or not."""
PRESET_TYPES = frozenset(pattern.name for preset in PRESETS.values() for pattern in preset.patterns)
