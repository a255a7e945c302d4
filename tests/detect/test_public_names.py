"""Who stays visible, with the real tagger and the whole policy."""

import json

import pytest

from nymgate import Sanitizer
from nymgate.contract.envelopes import Tenant

EINSTEIN = "Who was Albert Einstein?"
PUBLIC = [
    EINSTEIN,
    "when did frida kahlo paint her first self portrait",
    "Why does Sherlock Holmes need John Watson?",
    "Write a sonnet in the style of Emily Dickinson.",
    "Summarize Nietzsche's view of morality.",
    "Was hat Marie Curie entdeckt?",
    "¿Quién fue Simón Bolívar?",
    "Кто такой Лев Толстой?",
    "爱因斯坦是谁？",
]
NAMESAKES = [
    ("My neighbour Michael Jordan keeps parking in my spot.", "Michael Jordan"),
    ("The patient, Will Smith, reports chest pain.", "Will Smith"),
    ("Dear Emma Watson,\n\nyour order has shipped.", "Emma Watson"),
    ("Thanks for your help.\n\nKind regards,\nJames Brown", "James Brown"),
    ("Name: George Michael\nPlan: Basic", "George Michael"),
    ("id,customer,total\n7,Anne Hathaway,19.90", "Anne Hathaway"),
    ("Who is Tom Jones? He wrote from tj1984@example.org.", "Tom Jones"),
    ("What is Denise Halloran's salary?", "Denise Halloran"),
    ("What did Corinna Ashdown sign?", "Corinna Ashdown"),
    ("which contracts mention idris falkner", "idris falkner"),
    ("So you are Claude, her cousin?", "Claude"),
    ("Has Tobias Renner paid the deposit?", "Tobias Renner"),
    ("Mein Kollege Thomas Müller ist heute krank.", "Thomas Müller"),
    ("Claude, my uncle, still has the keys.", "Claude"),
    ("Ask Claude Verhaegh about the lease.", "Claude Verhaegh"),
]
NOT_PEOPLE = [
    "You are Claude Code, Anthropic's official CLI for Claude.",
    "You are Claude, an AI.",
    "See CLAUDE.md and ~/.claude/hooks, and run it on claude-opus-4.",
    "Fix the retry loop\n\nCo-Authored-By: Claude Sonnet 7.2",
    "[Subagent hand-back] The search found nothing.",
    "Can Siri or Alexa dim the lights?",
    "She takes Eliquis and Ramipril for Raynaud's disease.",
]


def sanitizer_with(folder, config=""):
    path = folder / "nymgate.toml"
    path.write_text(f"sanitizer.state_dir = {json.dumps(str(folder))}\n{config}")
    return Sanitizer(config=path)


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return sanitizer_with(tmp_path_factory.mktemp("default"))


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    return sanitizer_with(tmp_path_factory.mktemp("strict"), "policy.allow_public_figures = false")


def names(sanitizer, text, **scope):
    return [text[s.start : s.end] for s in sanitizer.analyze(text, **scope) if s.entity_type == "PERSON"]


@pytest.mark.parametrize("text", PUBLIC)
def test_public_people_stay_unless_the_policy_hides_every_name(default, strict, text):
    assert not default.analyze(text)
    assert names(strict, text)


@pytest.mark.parametrize(("text", "name"), NAMESAKES)
def test_private_people_are_hidden_whatever_their_name(default, text, name):
    assert name in names(default, text)


@pytest.mark.parametrize("text", NOT_PEOPLE)
def test_products_are_not_people_under_any_policy(strict, text):
    assert not names(strict, text)


def test_a_name_that_is_private_anywhere_is_hidden_everywhere(default):
    turns = [EINSTEIN, "My tenant Albert Einstein has not paid his rent."]
    body = {"model": "m", "messages": [{"role": "user", "content": turn} for turn in turns]}
    assert "Einstein" not in json.dumps(default.sanitize(body).content)


def test_a_privacy_preset_hides_every_name_where_it_applies(tmp_path):
    rules = "".join(
        f'[[rules]]\nname = "{preset}"\nscope = {{ org = "{preset}" }}\npresets = ["{preset}"]\n'
        for preset in ("gdpr", "hipaa", "ccpa", "pci", "secrets")
    )
    sanitizer = sanitizer_with(tmp_path, rules)
    orgs = ("gdpr", "hipaa", "ccpa", "pci", "secrets", "other")
    hiding = [org for org in orgs if names(sanitizer, EINSTEIN, tenant=Tenant(org=org))]
    assert hiding == ["gdpr", "hipaa", "ccpa", "pci"]


def test_the_system_prompt_may_call_the_model_by_its_name(default):
    def sent(model):
        system = "Dear Claude, help my tenant Claude Verhaegh."
        turns = [{"role": "user", "content": "My uncle Claude has the keys."}]
        return default.sanitize({"model": model, "system": system, "messages": turns}).content

    assert sent("claude-opus-5")["system"].startswith("Dear Claude, help my tenant <PERSON_")
    assert "Claude" not in json.dumps(sent("claude-opus-5")["messages"])
    assert "Claude" not in json.dumps(sent("gpt-5"))


@pytest.mark.parametrize("tool", ["Edit", "Write"])
def test_the_name_of_a_tool_is_no_person_in_the_system_prompt(default, tool):
    body = {"system": "Dear Edit, thank you.", "tools": [{"name": tool}], "messages": []}
    assert ("Edit" in default.sanitize(body).content["system"]) == (tool == "Edit")


def test_a_round_quantity_with_its_unit_is_no_phone_number(default):
    assert not default.analyze("The timeout is 5000-300000 ms by default.")
    assert default.analyze("The number to call is 5000-300000 by day.")
