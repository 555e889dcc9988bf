from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_runner.language.prompts import Prompting
from model_runner.learner import Options, Script, Step
from study.errors import UserError
from study.folder import open_study
from study.settings.language import BUILT_IN_FORMATS, Format
from study.task.grid import Cue
from tests.model_runner.language.stand_ins import STIMULI, script

PAPER = Prompting(BUILT_IN_FORMATS["paper"])
BRACKETS = Format(question="The {colour} {animal} is at", answer="(x={x}, y={y}).", separator="\n")
STEPS = (
    Step(Cue(0, 0), (0, 4)),
    Step(Cue(2, 2), None),
    Step(Cue(1, 0), (3, 4)),
    Step(Cue(1, 1), None),
)
SCRIPT = Script(STEPS, STIMULI, (), "key")


def test_the_papers_format_gives_earlier_feedback_and_nothing_else():
    assert [PAPER.text(prompt) for prompt in PAPER.prompts(SCRIPT)] == [
        "blue cat :",
        "blue cat : 0 4 ; yellow crow :",
        "blue cat : 0 4 ; red cat :",
        "blue cat : 0 4 ; red cat : 3 4 ; red fish :",
    ]


def test_a_chat_alternates_turns_and_opens_with_the_instruction():
    prompting = Prompting(
        Format(instruction="Guess {well}.", question="{animal}, {colour}?", chat=True)
    )
    assert prompting.messages(prompting.prompts(SCRIPT)[1]) == [
        {"role": "user", "content": "Guess {well}.\n\ncat, blue?"},
        {"role": "assistant", "content": "0 4"},
        {"role": "user", "content": "crow, yellow?"},
    ]


def test_the_distinct_context_stops_growing_at_nine_examples():
    whole = script("interleaved", rounds=3)
    history, distinct = PAPER.prompts(whole), replace(PAPER, distinct=True).prompts(whole)
    assert len(history[-1].examples) == 27
    assert distinct[:25] == history[:25]
    assert {prompt.examples for prompt in distinct[9:]} == {history[9].examples}


@pytest.mark.parametrize(
    ("reply", "numbers"),
    [
        (" 3 4 ; red cat : 1 2", (3, 4)),
        ("3 4", (3, 4)),
        ("\n**3, 4**", (3, 4)),
        ("(0,8).", (0, 8)),
        (" 1 10 ;", (1, 10)),
        (" 34 ;", None),
        (" 3\n4", None),
        (" -1 2", None),
        (" 1 2.5", None),
        (" 3 4th", None),
        (" 3 4000", None),
        (" ; red cat : 1 2", None),
        ("It is not 1 2 but 3 4.", None),
        ("  ", None),
        ("<think>\n\n</think>\n\n2 2", (2, 2)),
        ("<think>1 1 ", None),
        ("<think>1 1</think>", None),
    ],
)
def test_a_reply_counts_only_if_it_opens_with_two_whole_numbers(reply, numbers):
    answer = PAPER.read(reply, cut_off=False)
    assert (answer.numbers, answer.text) == (numbers, reply)


def test_a_number_that_was_cut_off_is_not_an_answer():
    assert PAPER.read(" 3 1", cut_off=True).numbers is None
    assert PAPER.read(" 3 1 ;", cut_off=True).numbers == (3, 1)


def test_a_reply_that_no_database_would_take_is_made_storable():
    assert PAPER.read("a\0\ud83d", cut_off=False).text == "a\ufffd\ufffd"


@given(
    st.sampled_from([*BUILT_IN_FORMATS.values(), BRACKETS, Format(answer="{x}|{y}")]),
    st.tuples(st.integers(0, 8), st.integers(0, 8)),
)
def test_every_format_reads_back_what_it_writes(format_, numbers):
    prompting = Prompting(format_)
    assert (
        prompting.read(f" {prompting.location(numbers)}{prompting.ending}", cut_off=True).numbers
        == numbers
    )


@given(st.text("014 ,.;a\n", max_size=6), st.text("01 ,.;a", max_size=3))
def test_nothing_changes_a_settled_answer(middle, more):
    reply = f" 3 1{middle}"
    if PAPER.is_settled(reply):
        assert (
            PAPER.read(reply + more, cut_off=False).numbers
            == PAPER.read(reply, cut_off=True).numbers
        )


def with_language(study, toml):
    (study.folder / "study.toml").write_text(toml)
    return open_study(study.folder).settings


def test_a_study_file_adds_formats_and_changes_the_built_in_ones(study):
    settings = with_language(
        study,
        '[language]\nformat = "Mine"\n[language.formats.mine]\nseparator = "\\n"\n'
        '[language.formats.chat]\ninstruction = "Go."',
    )
    assert Prompting.chosen_in(Options(settings)).format == Format(separator="\n")
    chat = Prompting.chosen_in(Options(settings, prompt_format="chat")).format
    assert (chat.instruction, chat.chat) == ("Go.", True)
    with pytest.raises(UserError, match="nope: should be one of paper, instructed, chat, mine"):
        Prompting.chosen_in(Options(settings, prompt_format="nope"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('question = "{color} {animal}"', r"mine\.question .*\{colour\} and \{animal\}"),
        ('question = "{colour.__class__} {colour} {animal}"', "no other braces"),
        ('answer = "{x}{y}"', r"mine\.answer .*between"),
        ('answer = "{y} {x}"', r"\{x\} and then \{y\}"),
        ('separator = " "', "mark or a new line"),
        ('[language.hosted]\ntemperature = "hot"', 'temperature = .*0 to 2, or "default"'),
        ('seperator = ";"', "Did you mean separator"),
        ('[language]\nformat = "mien"', "language.format .*one of paper, instructed, chat, mine"),
    ],
)
def test_a_mistake_in_a_format_names_its_key(study, line, message):
    with pytest.raises(UserError, match=message):
        with_language(study, f"[language.formats.mine]\n{line}")


@pytest.mark.parametrize(("option", "departs"), [(None, False), ("Paper", False), ("chat", True)])
def test_a_format_departs_from_the_study_file_only_if_it_is_another(option, departs):
    overrides = Prompting.chosen_in(Options(prompt_format=option)).overrides
    assert overrides == ({"language.format": option} if departs else {})
