"""The eight functions: against the example that they replace, and where that fails."""

import importlib.util
import inspect
import random
from argparse import Namespace

import numpy as np
import pytest

from tests.stock import load_stock, paddlenlp, stock_generate, stock_tokenizer
from tests.tiny import make_stock_folder, paddle, short_rows
from unimo_sum import Summarizer, utils
from unimo_sum.text.tokenizer import Tokenizer

ROWS = short_rows(7)


@pytest.fixture(scope="module")
def reference(shared):
    paddlenlp()
    spec = importlib.util.spec_from_file_location("reference", shared / "reference/unimo_utils.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(scope="module")
def real(real_rows, tmp_path_factory):
    rows = [row for name in ("lcsts/dev", "csl/dev", "scitldr/dev") for row in real_rows(name)[:10]]
    return rows, make_stock_folder(tmp_path_factory.mktemp("real"), extra_text=str(rows[::2]))


@pytest.fixture(params=["ours", "stock"])
def load(request):
    return Tokenizer.from_pretrained if request.param == "ours" else stock_tokenizer


def assert_same_arrays(ours, theirs):
    assert len(ours) == len(theirs)
    for mine, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.asarray(mine), np.asarray(wanted), strict=True)


def test_signatures(reference):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        added = [each for each in found if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)]
        assert all(each.default is not each.empty or each.kind == each.VAR_KEYWORD for each in added)
        return [(each.name, each.default, each.kind) for each in found if each not in added]

    assert len(utils.__all__) == 8
    for name in utils.__all__:
        assert parameters(getattr(utils, name)) == parameters(getattr(reference, name))


@pytest.mark.parametrize("mode", ["train", "test"])
@pytest.mark.parametrize(("max_seq_len", "max_target_len"), [(512, 30), (260, 12)])
def test_features_and_batches(reference, real, load, mode, max_seq_len, max_target_len):
    rows, folder = real
    tokenizer, stock = load(folder), stock_tokenizer(folder)
    ours = [utils.convert_example(row, tokenizer, max_seq_len, max_target_len, mode) for row in rows]
    theirs = [reference.convert_example(row, stock, max_seq_len, max_target_len, mode) for row in rows]
    assert max(len(features["input_ids"]) for features in theirs) == max_seq_len
    for mine, wanted in zip(ours, theirs, strict=True):
        assert list(mine) == list(wanted)
        assert_same_arrays(mine.values(), wanted.values())
    assert_same_arrays(utils.batchify_fn(ours, 0, mode), reference.batchify_fn(theirs, 0, mode))


@pytest.mark.parametrize("mode", ["train", "test"])
def test_loaders(reference, real, load, mode):
    rows, folder = real
    args = Namespace(max_seq_len=300, max_target_len=30, batch_size=8)
    as_dataset = paddlenlp("datasets").MapDataset
    dataset, ours = utils.create_data_loader(as_dataset(rows), load(folder), args, mode)
    _, theirs = reference.create_data_loader(as_dataset(rows), stock_tokenizer(folder), args, mode)
    assert "input_ids" in dataset[0]
    for mine, wanted in zip(list(ours), list(theirs), strict=True):
        assert_same_arrays(mine, wanted)


def test_printing_and_seeding(reference, capsys):
    seen = []
    for module in (utils, reference):
        module.print_args(Namespace(seed=1, device="cpu", train_file=None))
        module.compute_metrics([row["content"] for row in ROWS], [row["title"] for row in ROWS[::-1]])
        module.set_seed(7)
        seen.append((capsys.readouterr().out, random.random(), np.random.rand(), paddle.rand([1]).item()))
    assert seen[0] == seen[1]


@pytest.mark.parametrize("scored", [True, False])
def test_selection(reference, stock_folder, load, scored):
    stock, generator = stock_tokenizer(stock_folder), np.random.default_rng(0)
    pool = stock.convert_tokens_to_ids([*"新桥通车，2.5%", "##5", "[UNK]", "[MASK]"])
    ids, scores = paddle.to_tensor(generator.choice(pool, (90, 9))), paddle.to_tensor(-generator.random((90, 1)))
    arguments = ids, scores if scored else None
    assert utils.select_sum(*arguments, load(stock_folder), 9, 3) == reference.select_sum(*arguments, stock, 9, 3)
    for row in ids.tolist():
        assert utils.post_process_sum(row, load(stock_folder)) == reference.post_process_sum(row, stock)


def test_an_old_checkpoint_gives_its_old_summaries(copying_folder):
    """Stock PaddleNLP ignores the copy head, so this is a trained checkpoint without one."""
    model, tokenizer = load_stock(copying_folder)
    model.config.copy_head = False
    model.save_pretrained("old")
    tokenizer.save_pretrained("old")
    arrays = utils.batchify_fn([utils.convert_example(row, tokenizer, mode="test") for row in ROWS], 0, "test")
    settings = {"decode_strategy": "beam_search", "num_beams": 6, "length_penalty": 1.2, "num_return_sequences": 2}
    old = utils.select_sum(
        *stock_generate(model, arrays, max_new_tokens=20, min_new_tokens=3, **settings), tokenizer, 20, 2
    )
    ours = Summarizer.from_pretrained("old").summarize([row["content"] for row in ROWS], num_return_sequences=2)
    assert [summary.text for summary in ours] == old


@pytest.mark.parametrize("mode", ["train", "test"])
def test_short_windows_and_batches_of_one(stock_folder, load, mode):
    rows = [{"content": "新桥通车" * 100, "title": "通车"}] * 2
    _, loader = utils.create_data_loader(
        rows, load(stock_folder), Namespace(max_seq_len=128, max_target_len=24, batch_size=1), mode
    )
    assert [list(batch[0].shape) for batch in loader] == [[1, 128]] * 2


def test_special_tokens_in_text_are_text(stock_folder, load):
    features = utils.convert_example({"content": "新[CLS]桥[SEP]", "title": "通[MASK]车"}, load(stock_folder))
    ids = features["input_ids"]
    assert (ids.count(1), ids.count(2), ids.count(3)) == (2, 1, 1)
    assert ids[features["masked_positions"][0] - 1 : features["masked_positions"][0] + 1] == [2, 1]
    assert features["labels"].index(3) == len(features["labels"]) - 1 > 3


def test_english_words_are_not_glued(stock_folder, load):
    tokenizer = load(stock_folder)
    ids = paddle.to_tensor([tokenizer.convert_tokens_to_ids(["rain", "delays", "the", "match", "[MASK]"])])
    assert utils.select_sum(ids, paddle.zeros([1, 1]), tokenizer) == ["rain delays the match"]


def test_a_count_that_does_not_divide_is_refused(stock_folder, load):
    with pytest.raises(ValueError, match="is 3, but the `num_return_sequences` is 2"):
        utils.select_sum(paddle.ones([3, 2], "int64"), paddle.zeros([3, 1]), load(stock_folder), 20, 2)


TOKENS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "新", "桥", "通", "车", "##s", "hub", "[UNK]"]
SMALL = Tokenizer({token: index for index, token in enumerate(TOKENS)})
O, H, P = 0, -1e4, -1e9  # noqa: E741


def test_exact_training_arrays():
    rows = [{"content": "新桥通车", "title": "通车"}, {"content": "桥", "title": "鱻"}]
    arrays = utils.batchify_fn([utils.convert_example(row, SMALL, 8, 4) for row in rows], 0, "train")
    ids, types, positions, mask, masked_positions, labels = (array.tolist() for array in arrays)
    assert [array.dtype.name for array in arrays] == ["int64"] * 3 + ["float32"] + ["int64"] * 2
    assert ids == [[1, 4, 5, 2, 1, 6, 7, 3], [0, 0, 1, 5, 2, 1, 10, 3]]
    assert types == [[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1, 1]]
    assert positions == [[0, 1, 2, 3, 0, 1, 2, 3], [0, 0, 0, 1, 2, 0, 1, 2]]
    assert (masked_positions, labels) == ([4, 5, 6, 13, 14], [6, 7, 3, 10, 3])
    assert mask[1][0] == [
        *[[P] * 8] * 2,
        *[[P, P, O, O, O, H, H, H]] * 3,
        [P, P, O, O, O, O, H, H],
        [P, P, O, O, O, O, O, H],
        [P, P, O, O, O, O, O, O],
    ]


def test_exact_prediction_features():
    features = utils.convert_example({"content": "Hubs桥", "title": "通车"}, SMALL, mode="test")
    assert features.pop("attention_mask").tolist() == [*[[O, O, O, O, O, H]] * 5, [O] * 6]
    assert features == {
        "input_ids": [1, 9, 8, 5, 2, 1],
        "token_type_ids": [0, 0, 0, 0, 0, 1],
        "position_ids": [0, 1, 2, 3, 4, 0],
        "title": "通车",
    }


@pytest.mark.parametrize(
    ("scores", "max_dec_len", "expected"),
    [(None, 4, "新桥"), ([-3, -2, -1], 4, "hubs"), ([-3, -2, -1], None, "通车通车"), ([-1, -2, -3], 4, "新桥")],
)
def test_exact_selection(scores, max_dec_len, expected):
    ids = np.array([[4, 5, 3, 0], [9, 8, 10, 3], [6, 7, 6, 7]])
    assert utils.select_sum(ids, scores, SMALL, max_dec_len, 3) == [expected]
    assert utils.post_process_sum(ids[1].tolist(), SMALL) == ([9, 8, 10], ["hubs"])


def test_exact_printing(capsys):
    utils.print_args(Namespace(seed=1, device=None))
    assert (
        capsys.readouterr().out
        == f"-----------  Configuration Arguments -----------\ndevice: None\nseed: 1\n{'-' * 48}\n"
    )


def test_features_without_a_mask_get_gen_encodes():
    with_mask, without = (SMALL.gen_encode("新桥", target="通", return_attention_mask=flag) for flag in (True, False))
    assert_same_arrays(utils.batchify_fn([without], 0, "test"), utils.batchify_fn([with_mask], 0, "test"))
