"""Turning a file of feedback into items."""

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import require_triable, split_feedback


def texts(text):
    return [item.text for item in split_feedback(text, "me")]


def test_prose_is_one_item_however_many_paragraphs_it_has():
    assert texts("\nRename it.\n\nIt confuses me.\n") == ["Rename it.\n\nIt confuses me."]
    assert texts(" \n\x1b[0m\n") == []


def test_each_entry_of_a_list_is_an_item_and_no_word_is_lost():
    first, second, third = split_feedback("Three things:\n1. Rename it\n   - twice\n\n2) Why?\n* Docs\n\nThanks", "me")

    assert (first.context, first.text) == ("Three things:", "Rename it\n- twice")
    assert (second.context, second.text, third.text) == ("", "Why?", "Docs\n\nThanks")


def test_a_list_in_a_code_block_is_only_quoted():
    quoted = "See:\n````diff\n- old\n```\n- older\n````"
    assert texts(f"- {quoted}\n- Use ```this``` name\n- Last") == [quoted, "Use ```this``` name", "Last"]


@pytest.mark.parametrize(
    ("entry", "place", "text"),
    [
        ("./src/a.py:12: Rename it", "src/a.py:12", "Rename it"),
        ("`a.m4:3:9` Rename it", "a.m4:3", "Rename it"),
        ("http://a.example:80 is down", "", "http://a.example:80 is down"),
        ("10.0.0.12:80 is down", "", "10.0.0.12:80 is down"),
        ("a.py:12", "", "a.py:12"),
    ],
)
def test_an_item_may_begin_with_its_place(entry, place, text):
    [item] = split_feedback(entry, "me")
    assert (item.place, item.text) == (place, text)


@pytest.mark.parametrize(
    ("text", "named"), [("- No\n" * 51, "51 items"), ("x" * 60_001, "60,001 characters")], ids=["many", "long"]
)
def test_too_much_is_refused_rather_than_cut(text, named):
    with pytest.raises(SetupError, match=named):
        require_triable(split_feedback(text, "me"))


@pytest.mark.parametrize("bullet", ["-\xa0", "-\t", "-   ", "+ ", "1.\u202f", "\xa0- ", "\u200b- ", "  * ", "•\u3000"])
def test_no_kind_of_space_round_a_bullet_loses_its_point(bullet):
    first, second = split_feedback(f"{bullet}a.py:3: Round it\n- Why?\n  - nested", "me")
    assert (first.place, first.text, second.text) == ("a.py:3", "Round it", "Why?\n- nested")
