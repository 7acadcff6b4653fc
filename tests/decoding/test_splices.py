import re

import numpy as np
import pytest

from tests.decoding.drafts import draft_of, format_with, written_of
from tests.tiny import short_rows
from unimo_sum import Summarizer
from unimo_sum.decoding.constraints.combined import Constraints

ARTICLE = "新桥今天正式通车，市民出行方便。老街夜市开放，市民很高兴。"


def splices_in(summary, article, format, prefix=""):
    draft = draft_of(article, format, splice_penalty=1, prefix=prefix)
    ids, constraints = [*draft.speller.source.copy_ids_of(summary), draft.end], Constraints(draft)
    choices, paid = np.array([[*constraints.listed, *set(ids).difference(constraints.listed)]]), 0
    for at in range(len(draft.opening), len(ids)):
        log_probs = np.zeros(choices.shape)
        constraints.adjust([written_of(draft, ids[:at])], choices, log_probs)
        paid -= log_probs[choices == ids[at]].sum()
    return paid


@pytest.mark.parametrize(
    ("summary", "prefix", "splices", "breaks"),
    [
        ("新桥通车", "", 0, 1),
        ("新桥已通车", "", 1, 1),
        ("新桥今天正式通车", "", 0.5, 0),
        ("今天新桥通车", "", 1, 2),
        ("新桥正式", "", 0.5, 1),
        ("新桥出行方便", "", 0.5, 1),
        ("新桥通车出行方便", "", 0, 2),
        ("新桥开放", "", 1, 1),
        ("老街通车", "", 2, 1),
        ("老街已通车", "", 3, 1),
        ("夜市开放市民高兴", "", 0, 2),  # the second 市民
        ("市民高兴", "", 0, 1),
        ("新桥通车通车", "", 1, 2),
        ("老街：新桥通车", "老街：", 0, 1),  # the editor's words are no copy
    ],
)
def test_what_is_a_splice(stock_folder, summary, prefix, splices, breaks):
    assert splices_in(summary, ARTICLE, format_with(stock_folder, ARTICLE + summary), prefix) == pytest.approx(
        splices + breaks / 3
    )


def test_the_search_splices_less_and_pays_for_the_rest(slot_folder):
    summarizer, format = Summarizer.from_pretrained(slot_folder), format_with(slot_folder)
    # Without digits, since the ##3 of 13 would be read back from a summary as another token.
    texts = [re.sub(r"\d", "", row["content"]) for row in short_rows(20)]
    free, penalized = (summarizer.summarize(texts, splice_penalty=price, length_penalty=0) for price in (1e-9, 2))
    before, after = (
        [splices_in(each.text, text, format) for each, text in zip(found, texts, strict=True)]
        for found in (free, penalized)
    )
    assert sum(after) < sum(before)
    same = [row for row in range(len(texts)) if free[row].text == penalized[row].text]
    paid = [free[row].score - penalized[row].score for row in same]
    assert paid == pytest.approx([2 * after[row] for row in same], abs=1e-4)
