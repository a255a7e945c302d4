import json

from bench.answers.people import LANGUAGES
from bench.answers.search import found_first
from bench.answers.tasks import KINDS, tasks_of


def test_the_held_out_part_shares_no_wording_or_person_with_the_tuning_part():
    tuning, held_out = tasks_of("tuning"), tasks_of("held-out")
    assert len(held_out) >= 100
    assert {(task.kind, task.language) for task in held_out} == {(a, b) for a in KINDS for b in LANGUAGES}
    names = [{each.last for task in part for each in task.cast} for part in (tuning, held_out)]
    assert names[0].isdisjoint(names[1])


def test_only_the_right_answer_counts():
    for task in tasks_of("tuning") + tasks_of("held-out"):
        assert task.shows_a_value(task.request("m"))
        if task.fields:
            assert task.is_right(json.dumps(task.fields))
            assert not task.is_right(json.dumps({name: f"{value} " for name, value in task.fields.items()}))
        else:
            assert task.want in task.text and task.is_right(f"It is {task.want}.")
            assert not task.is_right("I cannot say.") and not task.is_right(f"{task.want} <PERSON_K7QX2MHA>")
            assert not task.avoid or not task.is_right(f"{task.want} or {task.avoid}")


async def test_a_search_that_cannot_tell_names_apart_scores_as_chance():
    async def embed(texts):
        return [[1.0, 0.0] for _ in texts]

    assert all(sum(hits) < len(hits) / 20 for hits in (await found_first("held-out", embed)).values())
