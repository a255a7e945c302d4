import nymgate.contract


def test_every_public_name_is_listed_and_can_be_imported():
    public = {name for name in dir(nymgate.contract) if name[0].isupper() and not name.isupper()}
    assert public | {"SanitizerClient"} == set(nymgate.contract.__all__)
    for name in nymgate.contract.__all__:
        assert getattr(nymgate.contract, name).__module__.startswith("nymgate.contract.")
