"""The search and its constraints, taken apart from `Summarizer`."""

from unimo_sum.batching.formats.unimo.format import UnimoFormat
from unimo_sum.decoding.constraints.combined import Constraints
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.decoding.search import search
from unimo_sum.decoding.writer import NetworkWriter
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import DecodingSettings, RuntimeSettings
from unimo_sum.text.tokenizer import Tokenizer

UNGUARDED = {"whole_words": False, "close_brackets": False, "no_repeat_ngram_size": 0}


def draft_of(article, format, **settings):
    prompt = format.features({"content": article}, min(512, format.positions), 8, "test")["prompt"]
    return Draft(article, prompt, format, DecodingSettings(**settings))


def format_with(folder, tokens=(), **fields):
    return UnimoFormat(Tokenizer.from_pretrained(folder).with_tokens(tokens), **fields)


def written_of(draft, tokens):
    written = Written()
    for token in tokens:
        written = draft.extended(written, token)
    return written


def can_write(draft, text):
    """Whether the constraints let the text through, token by token, and let it end."""
    constraints, written = Constraints(draft), Written()
    for token in draft.format.codec.encode_summary(text).ids if isinstance(text, str) else text:
        if not (written := constraints.extended(written, token)):
            return False
    return constraints.allows_end(written)


def hypotheses(folder, texts, batch_size=5, **settings):
    """Those of each text's own search, best first, with no guard but those named."""
    writer = NetworkWriter.open(ModelFolder.open(str(folder)), RuntimeSettings())
    drafts = [draft_of(text, writer.format, **UNGUARDED | settings) for text in texts]
    found = {index: own for index, own, _ in search(writer.backend, drafts, batch_size)}
    return [sorted(found[index], key=lambda each: -each.score) for index in range(len(texts))]
