import random

import pytest

from unimo_sum.data.articles import Article
from unimo_sum.prediction.whole_documents import WholeDocuments
from unimo_sum.summarizer import Summarizer
from unimo_sum.summary import Summary
from unimo_sum.text.sentences import split_sentences

POINT = "In conclusion, the inspectors found that the harbour wall is unsafe and must be closed before the winter."


class Opening:
    """A writer that reads 1,000 characters and, as models tend to, takes the first sentence for the point."""

    def __init__(self, write=lambda text: split_sentences(text)[0].strip()):
        self.calls, self.summary_of = [], write

    def checked(self, plan):
        return plan

    def part_read(self, text, plan):
        return text[:1000]

    def write(self, articles, plan, on_summary, on_step):
        self.calls.append(([article.text for article in articles], plan.decoding))
        return [Summary(self.summary_of(article.text[:1000])) for article in articles]


def report(paragraphs):
    rng = random.Random(0)
    places = ["north quay", "fuel store", "slipway", "fish market", "ferry ramp", "boat yard", "pilot station"]
    things = ["lamps", "ladders", "drains", "railings", "signs", "cranes", "fenders", "gates"]

    def sentence():
        return f"At the {rng.choice(places)}, {rng.randrange(2, 900)} {rng.choice(things)} were checked and listed."

    return "\n".join([*(" ".join(sentence() for _ in range(4)) for _ in range(paragraphs)), POINT])


def summarize(text, writer, **controls):
    return WholeDocuments(Summarizer(writer, {}), controls).summarize(Article(text))


def test_every_paragraph_is_read_whole_and_the_main_point_at_the_end_reaches_the_summary():
    writer, text = Opening(), report(300)
    assert summarize(text, writer).text == POINT
    parts, _ = writer.calls[0]
    assert "".join(parts) == text
    assert all(part.endswith("\n") for part in parts[:-1])
    assert all(len(read.strip()) <= 1000 for texts, _ in writer.calls for read in texts)


def test_a_report_needs_no_cue_for_its_ending_to_be_heard():
    point = "The harbour wall is unsafe and the board has decided to close the harbour on 1 March."
    assert summarize(report(200).replace(POINT, point), Opening()).text == point


def test_the_controls_shape_only_the_result():
    writer = Opening()
    summarize(report(30), writer, num_sentences=1, max_chars=120)
    *parts, result = [(settings.num_sentences, settings.max_chars) for _, settings in writer.calls]
    assert (set(parts), result) == ({(None, None)}, (1, 120))


def test_headlines_of_parts_are_read_as_sentences():
    writer = Opening(lambda text: "Lamps checked")
    summarize(report(30), writer)
    (digest,), _ = writer.calls[-1]
    assert digest.endswith("\nLamps checked.")


def test_a_document_that_fits_is_read_once_as_it_is():
    writer = Opening()
    summarize(report(2), writer)
    assert [texts for texts, _ in writer.calls] == [[report(2)]]


@pytest.mark.parametrize("text", [report(300), "甲" * 20_000], ids=["prose", "unbroken"])
@pytest.mark.parametrize("write", [lambda text: text, lambda text: text[: len(text) // 2], lambda text: ""])
def test_the_model_reads_a_few_times_the_document_at_most(text, write):
    writer = Opening(write)
    summarize(text, writer)
    assert len(text) <= sum(len(read) for texts, _ in writer.calls for read in texts) < 3 * len(text)


def test_a_number_that_a_parts_summary_made_up_is_flagged():
    summary = summarize(report(30), Opening(lambda text: "It cost 4321 pounds."))
    assert any("4321" in found for found in summary.unsupported)
