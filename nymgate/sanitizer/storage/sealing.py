"""Authenticated encryption with a format byte in front."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_FORMAT = b"\x01"
_BODY = len(_FORMAT) + 12


class Seal:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def close(self, plain: bytes, bound_to: bytes) -> bytes:
        nonce = os.urandom(12)
        return _FORMAT + nonce + self._cipher.encrypt(nonce, plain, bound_to)

    def open(self, sealed: bytes, bound_to: bytes) -> bytes | None:
        if not sealed.startswith(_FORMAT) or len(sealed) < _BODY:
            return None
        try:
            return self._cipher.decrypt(sealed[len(_FORMAT) : _BODY], sealed[_BODY:], bound_to)
        except InvalidTag:
            return None
