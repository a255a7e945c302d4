"""The `auth` table that both ends of the contract share."""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from nymgate.contract.envelopes import SECRET_HEADER

from .config import Section, secret_from_env


def _must_be_set(name: str) -> str:
    secret_from_env(name)
    return name


SecretEnv = Annotated[str, AfterValidator(_must_be_set)]
"""The name of an environment variable that is set."""


class Bearer(Section):
    token_env: SecretEnv


class SharedSecret(Section):
    secret_env: SecretEnv


class Auth(Section):
    bearer: Bearer | None = None
    shared_secret: SharedSecret | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if (self.bearer is None) == (self.shared_secret is None):
            raise ValueError("give either bearer or shared_secret")
        return self

    def header(self) -> tuple[str, str]:
        if self.bearer:
            return "authorization", f"Bearer {secret_from_env(self.bearer.token_env)}"
        assert self.shared_secret
        return SECRET_HEADER, secret_from_env(self.shared_secret.secret_env)
