"""What a recipe chooses for long sources and abstracts."""

import pytest

from unimo_sum.recipes import read_config
from unimo_sum.settings import LengthSettings
from unimo_sum.training.abstracts import recipe_for_abstracts
from unimo_sum.training.preparation import prepare
from unimo_sum.training.settings import TrainingSettings

ABSTRACT = "新桥今日通车。市民说新桥今日开放。"  # 17 tokens, with a run of four that comes twice


def prepared(model, title, **given):
    recipe, rows = read_config("zh-cpu"), [{"content": "新桥今日通车，市民。" * 100, "title": title}] * 3
    given |= {"model_name_or_path": str(model), "do_eval": False}
    return prepare(rows, None, TrainingSettings.of(recipe | given), None, recipe, given)


def test_a_recipe_says_what_it_chose_and_how_much_is_read(base_folder):
    run = prepared(base_folder, ABSTRACT, extractive=False)
    lengths, decoding = run.settings.lengths, run.settings.decoding
    assert (lengths.long_source, decoding.max_dec_len, decoding.no_repeat_ngram_size) == ("truncate", 18, 5)
    assert run.notes[0].startswith("The summaries are abstracts, so the recipe chose --no_repeat_ngram_size 5")
    assert decoding.splice_penalty == 0
    assert run.notes[-1].startswith("Training reads about 49% of a source")  # 491 of 1,000


@pytest.mark.parametrize(
    ("title", "given"),
    [("新桥今日通车", {}), (ABSTRACT, {"no_repeat_ngram_size": 3, "splice_penalty": 1, "extractive": False})],
)
def test_headlines_and_the_users_flags_are_left_alone(base_folder, title, given):
    run = prepared(base_folder, title, long_source="windows", **given)
    assert (run.settings.decoding.no_repeat_ngram_size, len(run.notes)) == (3, 1)


@pytest.mark.parametrize(
    ("tokens", "way", "expected"),
    [(127, "truncate", {}), (128, "truncate", {"objective": "next_token"}), (128, "windows", {})],
)
def test_slots_may_not_take_over_half_of_the_window(tokens, way, expected):
    recipe = {"objective": "mask_slot", "no_repeat_ngram_size": 3}
    assert recipe_for_abstracts(recipe, [list(range(tokens))], LengthSettings(long_source=way)) == expected


def test_slots_that_the_user_asked_for_leave_the_source_half(base_folder):
    assert prepared(base_folder, ABSTRACT * 15, objective="mask_slot").settings.lengths.max_target_len == 128
