import re

from tests.support.services import ROOT


def test_the_examples_run(tmp_path, monkeypatch, provider, capsys):
    page = (ROOT / "docs/library.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    (tmp_path / "nymgate.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])

    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})

    assert capsys.readouterr().out.splitlines() == [
        "I am Maria Keller.",
        "I am Maria Keller.My password is made-up-Plover-5518. Is made-up-Plover-5518 strong?",
        "CREDIT_CARD no-cards",
    ]
    assert len(provider.requests) == 4
    assert "Keller" not in provider.seen and "Plover" not in provider.seen
