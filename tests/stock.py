"""Stock PaddleNLP, the oracle for UNIMO. It takes seconds to import, so only a test that calls on it pays.

Where it is not installed, that test is skipped.
"""

import pytest

from unimo_sum.runtime.startup import import_paddle, quietly


def paddlenlp(module="transformers"):
    """That module of PaddleNLP."""
    import_paddle()
    with quietly():
        pytest.importorskip("paddlenlp.utils.log").logger.disable()
        return pytest.importorskip(f"paddlenlp.{module}")


def stock_tokenizer(folder):
    return paddlenlp().UNIMOTokenizer.from_pretrained(str(folder))


def load_stock(folder):
    model = paddlenlp().UNIMOLMHeadModel.from_pretrained(str(folder))
    model.eval()
    return model, stock_tokenizer(folder)


def stock_generate(model, arrays, **settings):
    from tests.tiny import paddle

    ids, types, positions, mask = map(paddle.to_tensor, arrays)
    return model.generate(
        input_ids=ids, token_type_ids=types, position_ids=positions, attention_mask=mask, use_cache=True, **settings
    )
