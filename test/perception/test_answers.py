import json

import pytest

from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.errors import InputError
from mpdf_ros.perception.answers import Answers
from mpdf_ros.perception.endpoint import NoAnswer, read_completion
from support.chat_server import completion
from support.paths import ROOT

WAY = ("clear", "blocked")
LIGHTS = ("red", "red_arrow", "green")


def read(body, labels=WAY, **section):
    return Answers(InputConfig(**section), labels).read(read_completion(body))


def shares(body, labels=WAY, **section):
    return pytest.approx([*read(body, labels, **section).probabilities.values()])


@pytest.mark.parametrize(
    ("name", "blocked", "basis"),
    [
        ("llama_cpp_scores", 0.73, "token scores"),
        ("llama_cpp_plain", 0.8, "assumed"),
        ("ollama_scores", 0.65, "token scores"),
        ("ollama_plain", 0.2, "assumed"),
    ],
)
def test_replies_of_real_servers_are_read(name, blocked, basis):
    """From SmolVLM-256M-Instruct, asked the question of config/language_model.yaml."""
    answer = read((ROOT / "test" / "samples" / "completions" / f"{name}.json").read_bytes())
    assert answer.probabilities == pytest.approx({"clear": 1 - blocked, "blocked": blocked}, 0.01)
    assert answer.basis == basis


@pytest.mark.parametrize("text", ["blocked", "Blocked.", " BLOCKED!\n", "**Blocked**", '"blocked"'])
def test_case_and_punctuation_make_no_other_label(text):
    assert shares(completion(text)) == [0.2, 0.8]
    assert read(completion(text), confidence=0.9).probabilities["blocked"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    "text",
    ["", "not blocked", "Clear?", "clearly", "clear or blocked", "clear 250", "clear " * 10_000],
    ids=lambda text: text[:20],
)
def test_any_other_text_is_no_answer_whatever_its_scores(text):
    with pytest.raises(NoAnswer, match="none of: clear, blocked"):
        read(completion(text, {"clear": 0.99}))


@pytest.mark.parametrize(
    "text",
    [
        "blocked 90%",
        "Blocked, 90 percent.",
        "blocked (0.9)",
        "Blocked.\nConfidence: 90",
        "blocked .9",
    ],
)
def test_a_stated_confidence_serves_without_token_scores(text):
    assert shares(completion(text)) == [0.1, 0.9]
    assert read(completion(text)).basis == "stated"


def test_a_stated_confidence_is_never_certain_and_never_turns_the_answer_round():
    assert shares(completion("clear 100%")) == [0.99, 0.01]
    with pytest.raises(NoAnswer, match="no surer"):
        read(completion("blocked, 20%"))


def test_token_scores_outrank_a_stated_confidence():
    places = {"clear": 0.6, "blocked": 0.4}, {" 99": 0.1}, {"%": 0.5}
    assert shares(completion("clear 99%", *places)) == [0.6, 0.4]


def test_spellings_of_one_label_add_up_and_a_first_token_stands_for_its_label():
    first = {" Clear": 0.4, "clear": 0.1, "▁clear": 0.1, " Block": 0.3, "bl": 0.1}
    assert shares(completion(" Clear.", first, {".": 0.5})) == [0.6, 0.4]


def test_what_went_to_no_label_is_doubt():
    first = {"Clear": 0.5, "The": 0.3, "Clearly": 0.1}
    assert shares(completion("Clear", first)) == [0.75, 0.25]


def test_every_token_of_a_label_counts():
    places = {"Block": 0.8, "Clear": 0.2}, {"ed": 0.5, "s": 0.5}
    assert shares(completion("Blocked", *places)) == [0.4, 0.6]


@pytest.mark.parametrize("end", [".", "", "<|im_end|>"])
def test_labels_that_share_a_first_token_part_where_their_tokens_do(end):
    first = {"Red": 0.8, "Green": 0.2}
    arrow = completion("Red arrow", first, {" arrow": 0.75, end: 0.25})
    assert shares(arrow, LIGHTS) == [0.2, 0.6, 0.2]
    assert shares(completion("Red", first, {end: 0.75, " ar": 0.25}), LIGHTS) == [0.6, 0.2, 0.2]


def test_a_rival_that_begins_two_labels_is_split():
    assert shares(completion("green", {"green": 0.6, "red": 0.4}), LIGHTS) == [0.2, 0.2, 0.6]


def test_marks_before_the_word_are_followed_and_thinking_is_not():
    thinking = {"<think>": 0.5}, {"clear": 0.2, "blocked": 0.8}, {"</think>": 0.5}
    answer = {"\n": 0.9, "blocked": 0.1}, {"**": 1}, {"clear": 1}, {"**": 0.5}
    assert shares(completion("**clear**", *thinking, *answer)) == [0.9, 0.1]


def test_a_letter_may_be_split_between_tokens():
    reply = json.loads(completion("赤", {"?": 0.8, "青": 0.2}, {"?": 1}))
    first, second = reply["choices"][0]["logprobs"]["content"]
    first["bytes"], second["bytes"] = [*"赤".encode()[:2]], [*"赤".encode()[2:]]
    del first["top_logprobs"][0], second["top_logprobs"]
    assert shares(json.dumps(reply).encode(), ("赤", "青")) == [0.8, 0.2]


@pytest.mark.parametrize(
    "place",
    [{"other": 0.9}, {"clear": 7}, {"clear": float("nan")}, {"clear": 1, "blocked": 1}],
    ids=str,
)
def test_scores_that_make_no_sense_are_not_used(place):
    assert read(completion("clear", place)).basis == "assumed"


def test_label_map_gives_other_words():
    words = {"label_map": {"yes": "blocked", "no": "clear", "too_dark": "cannot_see"}}
    assert Answers(InputConfig(**words), WAY).offered == ["yes", "no", "too dark"]
    first = {"Yes": 0.6, "blocked": 0.1, "No": 0.1, "Too": 0.2}
    assert shares(completion("Yes", first), **words) == [0.2, 0.8]
    with pytest.raises(NoAnswer, match="cannot see"):
        read(completion("Too dark."), **words)


def test_numbers_may_be_labels():
    assert shares(completion("-1"), ("1", "-1")) == [0.2, 0.8]
    assert shares(completion("1, 90%"), ("1", "-1")) == [0.9, 0.1]


def test_labels_that_no_answer_could_tell_apart_are_refused():
    with pytest.raises(InputError, match="'Stop' needs more than case"):
        Answers(InputConfig(), ["stop", "Stop"])


def test_a_model_that_only_thinks_is_named():
    with pytest.raises(NoAnswer, match="'max_tokens'"):
        read(completion(None, finish_reason="length"))
