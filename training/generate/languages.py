"""The languages that have a file in phrases/."""

from typing import NamedTuple


class Language(NamedTuple):
    share: float
    """Of the generated texts."""
    locales: str
    """Faker's, for addresses, firms and jobs. Where it has no addresses, the phrases supply them."""
    phone_regions: str


LANGUAGES = {
    "en": Language(
        64,
        "en_US en_US en_US en_US en_GB en_GB en_CA en_AU en_IN en_IE en_NZ en_PH",
        "US US US GB GB CA AU IN IE NZ ZA SG NG",
    ),
    "ar": Language(5, "ar_AA", "SA AE EG JO MA IQ KW"),
    "bn": Language(2.5, "bn_BD", "BD IN"),
    "cs": Language(1.5, "cs_CZ sk_SK", "CZ"),
    "da": Language(1, "da_DK no_NO", "DK NO"),
    "de": Language(5, "de_DE de_DE de_AT de_CH", "DE DE AT CH"),
    "el": Language(2, "el_GR", "GR"),
    "es": Language(5, "es_ES es_ES es_MX es_CO es_AR es_CL", "ES ES MX AR CO"),
    "fa": Language(3, "fa_IR", "IR"),
    "fi": Language(1, "fi_FI", "FI"),
    "fr": Language(5, "fr_FR fr_FR fr_CA fr_CH", "FR FR BE CA CH"),
    "gu": Language(1, "gu_IN", "IN"),
    "he": Language(2.5, "he_IL", "IL"),
    "hi": Language(3.5, "hi_IN", "IN"),
    "hinglish": Language(1.2, "en_IN", "IN PK"),
    "hu": Language(1.5, "hu_HU", "HU"),
    "id": Language(3, "id_ID", "ID MY"),
    "it": Language(5, "it_IT", "IT"),
    "ja": Language(6, "ja_JP", "JP"),
    "ko": Language(5, "ko_KR", "KR"),
    "mr": Language(1.5, "mr_IN", "IN"),
    "nl": Language(3, "nl_NL nl_BE", "NL BE"),
    "pa": Language(1, "en_IN", "IN"),
    "pl": Language(4, "pl_PL", "PL"),
    "pt": Language(4, "pt_BR pt_PT", "PT BR"),
    "ro": Language(1.5, "ro_RO", "RO"),
    "ru": Language(4, "ru_RU", "RU KZ"),
    "sv": Language(1, "sv_SE", "SE"),
    "sw": Language(1.5, "sw", "KE TZ"),
    "ta": Language(2, "ta_IN", "IN LK"),
    "te": Language(2, "en_IN", "IN"),
    "th": Language(3, "th_TH", "TH"),
    "tl": Language(1.2, "tl_PH", "PH"),
    "tr": Language(3, "tr_TR", "TR"),
    "uk": Language(2, "uk_UA", "UA"),
    "ur": Language(2.5, "en_PK", "PK"),
    "vi": Language(3, "vi_VN", "VN"),
    "zh": Language(8, "zh_CN zh_CN zh_TW", "CN CN TW HK"),
}
UNSPACED = frozenset({"ja", "th", "zh"})
