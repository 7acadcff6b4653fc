"""On how many real rows beam search gives all of stock `generate`'s hypotheses and scores. A copy head is left out.

python benchmarks/agreement.py checkpoints/model_best lcsts/dev.jsonl
"""

import argparse
import tempfile

from common import BEAMS, read_rows, stock_copy
from decoding import stock_decoder

from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.search import search
from unimo_sum.decoding.writer import NetworkWriter
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import DecodingSettings, RuntimeSettings
from unimo_sum.utils import convert_example

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("file", help="JSON lines with content")
parser.add_argument("--rows", type=int, default=200)
args = parser.parse_args()
texts = [row["content"] for row in read_rows(args.file, args.rows)]

with tempfile.TemporaryDirectory() as folder:
    stock_copy(args.model, folder)
    writer = NetworkWriter.open(ModelFolder.open(folder), RuntimeSettings("cpu"))
    settings = DecodingSettings(num_beams=BEAMS, whole_words=False, close_brackets=False, no_repeat_ngram_size=0)
    prompts = [convert_example({"content": text}, writer.format, mode="test")["prompt"] for text in texts]
    drafts = [Draft(prompt.text, prompt, writer.format, settings) for prompt in prompts]
    ours = {row: sorted(own, key=lambda each: -each.score) for row, own, _ in search(writer.backend, drafts, 16)}
    theirs = list(stock_decoder(folder)(texts, 4, min_new_tokens=3, num_return_sequences=BEAMS))

end, same, gap = writer.format.stop_ids[0], 0, 0.0
for row in range(len(texts)):
    pairs = list(zip(ours[row], theirs[row * BEAMS : (row + 1) * BEAMS], strict=False))
    if all(list(mine.tokens) == ids[: [*ids, end].index(end)] for mine, (ids, _) in pairs):
        same += 1
        gap = max(gap, *(abs(mine.score - score) for mine, (_, score) in pairs))
finished = sum(found[0].finished for found in ours.values())
print(f"{same} of {len(texts)} rows have the same {BEAMS} hypotheses; scores differ by at most {gap:.1e}.")
print(f"The best hypothesis ended before the limit on {finished} rows.")
