"""Keys and tokens whose issuer gave them a format of their own."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.rule import Rule, Text
from nymgate.core.detect.span import Span

from .values import is_issued

_ALNUM, _URL64, _ANY64 = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9_=+/-]"
_HEX32 = "[0-9a-f]{32}"
_ENDS = "(?![A-Za-z0-9])"


class Format(NamedTuple):
    issuers: str
    mark: str
    """What gives the key away, usually its prefix. It is also the trigger."""
    rest: str
    """Lengths are lower bounds, since issuers lengthen their keys."""
    before: str = ""
    """What precedes a mark that is no prefix."""


FORMATS = [
    Format("OpenAI, Anthropic, OpenRouter, DeepSeek, Cerebras", "c?sk-", f"{_URL64}{{20,}}"),
    Format("Hugging Face", "(?:hf|api_org)_", f"{_ALNUM}{{24,}}{_URL64}*"),
    Format(
        "Groq, Replicate, Fireworks, Pinecone, ElevenLabs",
        "(?:gsk|r8|fw|pcsk|sk)_",
        f"{_ALNUM}{{24,}}{_URL64}*",
    ),
    Format("xAI, Perplexity, NVIDIA, Tavily", "(?:xai|pplx|nvapi|tvly)-", "[A-Za-z0-9_=-]{20,}"),
    Format("LangSmith, Weights & Biases", "(?:lsv2_(?:pt|sk)|wandb_v1)_", f"{_ANY64}{{24,}}"),
    Format("AWS", "(?:AKIA|ASIA|ABIA|ACCA)", f"[A-Z0-9]{{16}}{_ENDS}"),
    Format(
        "AWS sessions, Bedrock", "(?:IQoJb3JpZ2lu|FwoGZXIvYXdz|ABSK|bedrock-api-key-)", f"{_ANY64}{{100,}}"
    ),
    Format("Azure client secrets", "[78]Q~", "[A-Za-z0-9_~.-]{31,34}", before="[A-Za-z0-9_~.-]{3}"),
    Format("Google", "(?:AIza|GOCSPX-|1//0)", f"{_URL64}{{24,}}"),
    Format("Google OAuth", r"ya29\.", "[A-Za-z0-9._-]{20,}"),
    Format("Alibaba, Tencent", "(?:LTAI|AKID)", f"{_ALNUM}{{16,32}}{_ENDS}"),
    Format("DigitalOcean, Supabase", "(?:do[opr]_v1|sbp)_", f"{_ALNUM}{{24,}}{_URL64}*"),
    Format("Supabase, Netlify, PlanetScale", "(?:sb_secret|nfp|pscale_(?:tkn|pw))_", f"{_ANY64}{{24,}}"),
    Format("Fly.io", "(?:fo1|fm1[ar]|fm2)_", f"{_ANY64}{{40,}}"),
    Format("Heroku, Pulumi, Tailscale", "(?:HRKU|pul|tskey)-", "[A-Za-z0-9_=-]{20,}"),
    Format("Terraform", r"\.atlasv1\.", f"{_URL64}{{40,}}", before=f"{_ALNUM}{{14}}"),
    Format("Vault, Doppler", r"(?:hv[sbr]|dp\.(?:pt|st|sa))\.", "[A-Za-z0-9._-]{24,}"),
    Format("1Password service accounts", "ops_eyJ", f"{_ANY64}{{40,}}"),
    Format(
        "1Password secret keys",
        "A3-",
        "[A-Z0-9]{6}-(?:[A-Z0-9]{11}|[A-Z0-9]{6}-[A-Z0-9]{5})(?:-[A-Z0-9]{5}){3}",
    ),
    Format("age", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    Format("GitHub", "(?:gh[pousr]|github_pat)_", "[A-Za-z0-9_]{20,}"),
    Format("GitLab", "gl(?:pat|ptt|dt|rt|cbt|oas)-", rf"{_URL64}{{16,}}(?:\.{_URL64}{{2,}})*"),
    Format("Sourcegraph", "sg[pd]_", "(?:(?:[0-9a-fA-F]{16}|local)_)?[0-9a-fA-F]{40,}"),
    Format("Buildkite, CircleCI, Figma", "(?:bkua|CCIPAT|figd)_", f"{_URL64}{{30,}}"),
    Format("npm, Linear, Notion, Resend", "(?:npm|lin_api|ntn|secret|re)_", f"{_ALNUM}{{24,}}{_URL64}*"),
    Format(
        "Docker, RubyGems, Grafana, Sentry", "(?:dckr_pat|rubygems|glsa|glc|sntry[su])_", f"{_ANY64}{{24,}}"
    ),
    Format("PyPI, Postman, New Relic, Atlassian", "(?:pypi-Ag|PMAK-|NRAK-|ATATT3)", "[A-Za-z0-9_=-]{20,}"),
    Format("JFrog", "(?:AKCp|cmVmdGtu)", f"{_ALNUM}{{56,}}"),
    Format("Dynatrace", r"dt0c01\.", r"[A-Z0-9]{24}\.[A-Z0-9]{64}"),
    Format("Stripe", "(?:[sr]k_(?:live|test|prod)|whsec)_", f"{_ALNUM}{{10,}}"),
    Format("Shopify", "shp(?:at|ca|pa|ss)_", f"{_ALNUM}{{24,}}{_URL64}*"),
    Format("Square, Brevo", "(?:sq0(?:atp|csp)|xkeysib)-", "[A-Za-z0-9_=-]{20,}"),
    Format("Slack", "(?:xox[abeoprs]|xapp)-", "[A-Za-z0-9-]{10,}"),
    Format("Telegram", ":AA", f"{_URL64}{{32,}}", before="[0-9]{8,10}"),
    Format("SendGrid", r"SG\.", rf"{_URL64}{{16,}}\.{_URL64}{{16,}}"),
    Format("Mailchimp", r"-us\d", f"[0-9]?{_ENDS}", before=_HEX32),
    Format("Databricks, Mailgun, Twilio", "(?:dapi|key-|SK)", _HEX32 + _ENDS),
    Format(
        "JWT and JWE",
        "eyJ",
        rf"{_URL64}{{8,}}+\.{_URL64}*+(?:\.{_URL64}++){{1,3}}|{_URL64}{{8,}}+\.eyJ{_URL64}++",
    ),
    Format(
        "Password hashes",
        r"\$(?:2[abxy]|argon2(?:id|i|d)|[156y]|apr1|scrypt)\$",
        "[A-Za-z0-9$./+=,]{24,}(?<![.,])",
    ),
]


def _rule(form: Format) -> Rule:
    # A token that fails to be a JWT is not tried again from each "_eyJ" inside it, which would take quadratic time.
    start = f"(?<!{_URL64 if form.mark == 'eyJ' else _ALNUM})"
    compiled = cache(lambda: re.compile(f"{start}{form.before}{form.mark}(?:{form.rest})"))

    def find(text: Text) -> Iterator[Span]:
        for match in compiled().finditer(text.string):
            if is_issued(match[0]):
                yield Span(*match.span(), "SECRET", scores.CERTAIN)

    return Rule(("SECRET",), f"{'' if form.before else '(?:^|[^a-z0-9])'}(?-i:{form.mark})", find)


RULES = [_rule(form) for form in FORMATS]
