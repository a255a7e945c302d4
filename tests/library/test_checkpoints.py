"""A turn that goes on from a checkpoint gives what the same request gives from the start."""

import json
import random

import pytest

from nymgate import Sanitizer, Tenant
from nymgate.core import checkpoints
from nymgate.core.attachments.model import Reading
from nymgate.core.attachments.reader import Reader
from nymgate.core.detect.span import Span
from nymgate.core.rewrite.rewriter import Rewriter

PEOPLE = ["Maria Keller", "Jonas Keller", "Sean O'Brien", "Mark Lindqvist", "Zoë Abara", "Maria Lopez"]
SAYINGS = [
    "Please write to {name} at {mail} today.",
    "My colleague {name} called.",
    "Did {first} answer? Ask Ms {last} too.",
    "{LAST}, {first} is on the list, and so is her mother {first}.",
    "the folder {lower}_notes is at https://files.example.org/{mail}",
    "DB_PASSWORD={secret}\nMy PIN is {pin}.",
    "The word {secret} and the number {pin} mean nothing to me.",
    'Row: {{"owner": "{name}", "customer_id": 882{pin}1, "card": "4111 1111 1111 1111"}}',
    "Nothing much happened, and 81.2.69.160 is up.",
]
POLICIES = {
    "default": "",
    "mixed": '[policy.entities]\nIP_ADDRESS = "observe"\nCREDIT_CARD = "mask"\nEMAIL_ADDRESS = "anonymise"\n',
}


def saying(chance):
    name = chance.choice(PEOPLE)
    first, last = name.split()
    return chance.choice(SAYINGS).format(
        name=name,
        first=first,
        last=last,
        LAST=last.upper(),
        lower=last.lower(),
        mail=f"{first[0]}.{chance.randrange(3)}@example.org".lower(),
        secret=chance.choice(["Tq8&wrenLoft55", "blue-heron-42", "Sunflower"]),
        pin=chance.choice(["4821", "7305"]),
    )


def model_turn(chance, number):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    text = {"type": "text", "text": saying(chance)}
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": "find", "input": {"query": saying(chance)}}
    blocks = chance.choice([[text], [text, call], [thinking, text, call], [text, thinking, call], [thinking]])
    reply = saying(chance)
    if call in blocks:
        reply = [{"type": "tool_result", "tool_use_id": call["id"], "content": reply}]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": reply}]


def requests(chance):
    """Mostly one more turn, and sometimes a retry, an edit, or other fields beside the history."""
    body = {"model": "m", "system": saying(chance), "messages": [{"role": "user", "content": saying(chance)}]}
    for number in range(14):
        messages, step = body["messages"], chance.random()
        if step < 0.8:
            body = body | {"messages": messages + model_turn(chance, number)}
        elif step < 0.87:
            body = body | {"messages": [*messages[:-1], {"role": "user", "content": saying(chance)}]}
        elif step < 0.95:
            body = body | {"metadata": {"note": chance.choice(["none", saying(chance)])}}
        yield body


@pytest.fixture
def skipped(monkeypatch):
    """For each request that had a checkpoint, how many changes it took over."""
    counts, replay = [], Rewriter.replay
    monkeypatch.setattr(
        Rewriter,
        "replay",
        lambda self: (counts.append(len(self._record.changes)), replay(self)),
    )
    return counts


def sanitizer(folder, policy=""):
    (folder / "nymgate.toml").write_text(f'[sanitizer]\nstate_dir = "state"\n{policy}')
    return Sanitizer(folder / "nymgate.toml")


def sent(result):
    return result.content, result.findings, result._mapping


def outcome(result):
    placeholders = [each for finding in result.findings for each in finding.placeholders]
    links = [f"![](https://files.example.org/{each})" for each in placeholders]
    return *sent(result), result.restore([result.content, placeholders, links])


@pytest.mark.parametrize("policy", POLICIES)
def test_the_bytes_the_findings_and_the_way_back_are_the_same(tmp_path, monkeypatch, skipped, policy):
    resuming, plain = sanitizer(tmp_path, POLICIES[policy]), sanitizer(tmp_path, POLICIES[policy])
    for seed in range(30):
        tenant = Tenant(str(seed))
        for body in requests(random.Random(seed)):
            results = []
            for each, shortest in ((resuming, 1), (plain, 10**9)):
                monkeypatch.setattr(checkpoints, "SHORTEST_HISTORY", shortest)
                results.append(each.sanitize(body, tenant=tenant))
            # Restoring also makes the values remembered, which the odd seeds do without.
            look = outcome if seed % 2 == 0 else sent
            assert look(results[0]) == look(results[1]), seed
    assert sum(map(bool, skipped)) > 100


def long_history(opening):
    filler = "Nothing much happened here. " * (checkpoints.SHORTEST_HISTORY // 20)
    return [
        {"role": "user", "content": f"{opening} Write to ute@example.org. {filler}"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "Thanks."},
    ]


def with_turn(messages, text):
    return [*messages, {"role": "assistant", "content": "Fine."}, {"role": "user", "content": text}]


def test_a_new_value_that_stands_in_an_earlier_turn_is_hidden_there_too(tmp_path, skipped):
    library, history = sanitizer(tmp_path), long_history("See plum-otter-77.")
    library.sanitize({"messages": history})
    history = with_turn(history, "DB_PASSWORD=grey-finch-31")
    assert "plum-otter-77" in json.dumps(library.sanitize({"messages": history}).content)
    history = with_turn(history, "API_PASSWORD=plum-otter-77")
    assert "plum-otter-77" not in json.dumps(library.sanitize({"messages": history}).content)
    assert skipped == [0, 1, 0]


def test_another_policy_starts_anew(tmp_path, skipped):
    rule = '[[rules]]\nname = "strict"\nscope.model = "strict"\nentities.EMAIL_ADDRESS = "redact"\n'
    library, history = sanitizer(tmp_path, rule), long_history("Hello.")
    library.sanitize({"model": "usual", "messages": history})
    result = library.sanitize({"model": "strict", "messages": with_turn(history, "Go on.")})
    assert "Write to <EMAIL_ADDRESS>." in result.content["messages"][0]["content"]
    assert skipped == [0, 0]


def test_a_checkpoint_shows_no_value_and_each_turn_overwrites_it(tmp_path):
    library, history = sanitizer(tmp_path), long_history("Hello.")
    stored = library._engine.cache._packed
    library.sanitize({"messages": (history := with_turn(history, "Go on."))})
    before = dict(stored)
    library.sanitize({"messages": with_turn(history, "Go on.")})
    assert stored.keys() == before.keys() and dict(stored) != before
    assert not any(b"example.org" in each for each in stored.values())


def both_ways(folder, monkeypatch, bodies):
    """The last body's outcome after the others, from a checkpoint and from the start."""
    outcomes = []
    for shortest in (1, 10**9):
        monkeypatch.setattr(checkpoints, "SHORTEST_HISTORY", shortest)
        library = sanitizer(folder)
        result = [library.sanitize(body) for body in bodies][-1]
        outcomes.append(sent(result))
    return outcomes


def history_of(opening):
    return with_turn([{"role": "user", "content": opening}], "Go on.")


def test_a_name_s_new_mark_does_not_take_over_its_hosts(tmp_path, monkeypatch, skipped):
    history = history_of('Name: Zofia Keller\n<img src="https://cdn.test/Zofia Keller">')
    later = with_turn(history, "Ask Zofia, please.")
    resumed, anew = both_ways(tmp_path, monkeypatch, [{"messages": history}, {"messages": later}])
    assert resumed == anew and skipped[1]
    assert [bool(each.hosts) for each in resumed[2].entries] == [True, False]


def test_a_value_of_two_types_has_the_same_one(tmp_path, monkeypatch):
    history, beside = history_of("Hello."), {"metadata": {"customer_id": "48213977"}}
    later = with_turn(with_turn(history, "Phone: 48213977"), "So 48213977 it is.")
    resumed, anew = both_ways(
        tmp_path, monkeypatch, [{"messages": each} | beside for each in (history, later)]
    )
    assert resumed == anew


def test_a_field_beside_the_history_counts_only_while_it_holds_a_finding(tmp_path, monkeypatch):
    history, line = history_of("See 48213977."), "customer_id=48213977"
    bodies = [{"messages": history, "stop": line}, {"messages": with_turn(history, "Yes."), "size": line}]
    resumed, anew = both_ways(tmp_path, monkeypatch, bodies)
    assert resumed == anew


def test_the_same_texts_in_other_records_are_linked_anew(tmp_path, monkeypatch):
    first, last = {"first_name": "Zofia"}, {"last_name": "Wojcik"}
    bodies = [
        {"messages": history_of([{"type": "text", "text": "Name: Zofia Keller", "rows": rows}])}
        for rows in ([first, last], [first | last])
    ]
    resumed, anew = both_ways(tmp_path, monkeypatch, bodies)
    assert resumed == anew


def test_another_file_with_the_same_text_has_its_own_misread_numbers(tmp_path, monkeypatch):
    text = "Ref 4821-39770"
    readings = {"c3VyZQ==": [], "dW5zdXJl": [Span(4, len(text), "ID_NUMBER", 0.55)]}
    monkeypatch.setattr(
        Reader,
        "readings",
        lambda self, tasks: [Reading("a PDF", text, suspects=readings[each.file.data]) for each in tasks],
    )
    files = [
        {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{each}"}} for each in readings
    ]
    resumed, anew = both_ways(tmp_path, monkeypatch, [{"messages": history_of([each])} for each in files])
    assert resumed == anew and "39770" not in json.dumps(resumed[0])
