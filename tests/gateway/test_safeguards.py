"""In auto mode, Claude Code has the provider judge its tool calls, by a `safeguards` field that holds paths."""

from tests.support import provider_dialects as dialects
from tests.support.local_gateway import events_of

HOME = "/Users/Maren Holloway"


def safeguards(home):
    context = {
        "v": 1,
        "permission_mode": "auto",
        "live_cwd": f"{home}/shop",
        "home_dir": home,
        "trusted_directories": [f"{home}/shop", "/tmp"],
        "classify_all_shell": False,
    }
    return [{"type": "dangerous_tool_use", "classifier_context": context}]


def test_the_judge_sees_the_paths_as_the_model_does_and_its_verdict_comes_back(gateway, provider):
    verdict = [{"type": "dangerous_tool_use", "tool_uses": {"toolu_msg_0_0": {"outcome": "not_flagged"}}}]

    def answer(received):
        *events, delta, stop = dialects.messages(dialects.Reply("ok", received.prompt, ["Bash"]))[1]
        return [*events, delta | {"delta": delta["delta"] | {"safeguard_results": verdict}}, stop]

    provider.script(answer)
    beta = {"anthropic-beta": "dangerous-tool-use-2026-09-03,oauth-2025-04-20"}
    response = gateway.ask(HOME, "messages", beta, stream=True, safeguards=safeguards(HOME))
    sent = provider.last
    assert "Holloway" not in provider.seen and sent.json["safeguards"] == safeguards(sent.prompt)
    assert sent.headers["anthropic-beta"] == beta["anthropic-beta"]
    assert events_of(response.text)[-2]["delta"]["safeguard_results"] == verdict
