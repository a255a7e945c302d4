"""Authenticated encryption of what is stored: a format mark, a nonce, then AES-GCM's output."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


class Seal:
    def __init__(self, key: bytes, *, format_mark: bytes = b"\x01") -> None:
        self._cipher = AESGCM(key)
        self._mark = format_mark

    def close(self, plain: bytes, bound_to: bytes = b"") -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return self._mark + nonce + self._cipher.encrypt(nonce, plain, bound_to)

    def open(self, sealed: bytes, bound_to: bytes = b"") -> bytes | None:
        body = len(self._mark) + _NONCE_BYTES
        if not sealed.startswith(self._mark) or len(sealed) < body:
            return None
        try:
            return self._cipher.decrypt(sealed[len(self._mark) : body], sealed[body:], bound_to)
        except InvalidTag:
            return None
