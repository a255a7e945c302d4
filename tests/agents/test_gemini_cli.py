"""The real Gemini CLI, through `nymgate run`."""

import json
from itertools import pairwise

from .model import PLAIN_FILES
from .repository import FILES, PLANTED
from .session import run_offline


def test_it_copies_and_edits_files_that_its_provider_never_sees(tmp_path):
    run = run_offline(tmp_path, "gemini", "edit", config="")
    assert run.status == 0 and "All done." in run.screen and "Problems" not in run.screen, run.screen
    assert [value for value in PLANTED if value in run.seen] == []
    assert [run.files[f"copy-{name}"] for name in PLAIN_FILES] == [FILES[name] for name in PLAIN_FILES]
    assert json.loads(run.files["account.json"]) == json.loads(FILES["account.json"]) | {"locked": False}
    assert run.files["matches.txt"] == "1\n"
    bodies = [request["body"] for request in run.requests]
    for earlier, later in pairwise(bodies):
        assert later | {"contents": later["contents"][: len(earlier["contents"])]} == earlier
    parts = [part for turn in bodies[-1]["contents"] for part in turn["parts"]]
    signatures = [part["thoughtSignature"] for part in parts if "functionCall" in part]
    assert signatures == [f"signature-msg_{turn}" for turn in range(1, len(bodies))]


def test_an_unknown_placeholder_is_not_written_and_the_user_is_told_why(tmp_path):
    run = run_offline(tmp_path, "gemini", "invent", config="")
    assert run.files == FILES
    assert "Nymgate stopped a call to" in run.screen and "Problems: tool_call_stopped" in run.screen
