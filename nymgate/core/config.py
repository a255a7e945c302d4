"""The parts of the config file that decide how content is sanitized."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from nymgate.common.config import ConfigPath, ExistingFile, Section, default_state_dir

from .detect.settings import DetectorSettings
from .keys import DEFAULT_KEY_ENV, key_from_env
from .policy.settings import Base, Profile, Rule


def _ner(written: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(written)
    except ValueError:
        raise ValueError('should be "bundled", "none" or the path of a Presidio NLP configuration') from None


class CoreSettings(Section):
    """The keys of `[sanitizer]` that the service and the library share."""

    ner: Annotated[Literal["bundled", "none"] | ExistingFile, WrapValidator(_ner)] = "bundled"
    patterns: bool = True
    recognizers: tuple[ExistingFile, ...] = ()
    state_dir: ConfigPath = Field(default_factory=default_state_dir)
    placeholder_key_env: str = DEFAULT_KEY_ENV

    @model_validator(mode="after")
    def _require_named_key(self) -> Self:
        if key_from_env(self.placeholder_key_env) is None and self.placeholder_key_env != DEFAULT_KEY_ENV:
            raise ValueError("the variable that placeholder_key_env names is not set")
        return self

    @property
    def detector(self) -> DetectorSettings:
        return DetectorSettings(self.ner, self.patterns, self.recognizers)


class PolicyTables(Section):
    policy: Base = Base()
    profiles: tuple[Profile, ...] = ()
    rules: tuple[Rule, ...] = ()
