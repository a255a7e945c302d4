import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from nymgate.common.sealing import Seal

KEY, NONCE = bytes(range(32)), bytes(range(12))


def test_the_stored_layouts_open():
    in_the_vault = b"\x01" + NONCE + AESGCM(KEY).encrypt(NONCE, b"mapping", b"owner")
    in_a_chain = NONCE + AESGCM(KEY).encrypt(NONCE, b"link", None)
    assert Seal(KEY).open(in_the_vault, b"owner") == b"mapping"
    assert Seal(KEY, format_mark=b"").open(in_a_chain) == b"link"


@pytest.mark.parametrize("mark", [b"\x01", b""])
def test_nothing_cut_short_or_foreign_opens(mark):
    seal = Seal(KEY, format_mark=mark)
    sealed = seal.close(b"plain", b"owner")
    assert seal.open(sealed, b"owner") == b"plain"
    assert seal.open(sealed, b"other") is None
    assert {seal.open(sealed[:end], b"owner") for end in range(len(sealed))} == {None}
