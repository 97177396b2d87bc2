"""A commit's message, and a pull request's template."""

import pytest

from scarsd.trackers.inert import visibly_inert
from scarsd.trackers.posts import Paragraph, as_markdown
from scarsd.views.commit_message import fixers_words
from scarsd.views.pull_template import filled


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Fi\u200bxes\u00a0#12 and closes pay-8 [skip ci]", "Fixes (#12) and closes (pay-8) (skip ci)"),
        ("Ask @a/team, or @\u2060bo.\n/close", "Ask `@a/team`, or `@bo`.\n`/close`"),
        ("PAY-8 #done\n#include", "PAY-8 # done\n#include"),
        ("\u267b\ufe0f Fix UTF-8 in `@cached` for a@b.org", "\u267b\ufe0f Fix UTF-8 in `@cached` for a@b.org"),
    ],
)
def test_a_message_triggers_nothing_and_hides_nothing(written, kept):
    assert visibly_inert(written) == kept


def test_a_fixer_cannot_sign_for_anyone():
    words = fixers_words("Fix\n\nWhy.\nSigned-\u200boff-by: Ann\n\nScarsd-Approved: ann\nskip-checks: true")
    assert words == ("Fix", ["Why."], [])
    assert fixers_words("\u2060 \n") is None


def test_a_template_is_answered_under_its_headings_and_no_box_is_ticked():
    template = "## Type of change\n- [ ] Fix\n**Why?**\n## Related issue\nCloses #1\n```\n# Tests"
    form, asked = filled(template, {topic: [Paragraph(topic)] for topic in ("tests", "ticket", "change")})
    assert asked == {"change", "ticket"}
    assert as_markdown(form) == (
        "## Type of change\n- [ ] Fix\n\n**Why?**\n\nchange\n\n"
        "## Related issue\nCloses (#1)\n```\n# Tests\n```\n\nticket"
    )


@pytest.mark.parametrize("heading", ["Tests\n=====", "Tests\n---", " ##\tTests", "##\u00a0Tests", "**Tests**\u00a0"])
def test_a_heading_is_known_however_it_is_written_and_never_in_code(heading):
    before = "```Inline``` code\n```\n```sh\n# Tests\n```"
    form, _ = filled(f"{before}\n\n{heading}\n\n## Notes", {"tests": [Paragraph("Proof")]})
    assert as_markdown(form) == f"{before}\n\n{heading.rstrip()}\n\nProof\n\n## Notes"
