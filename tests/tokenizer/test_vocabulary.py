import pytest

from unimo_sum.errors import UserError
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.vocabulary import build_tokenizer, extend_vocab, pad_vocab

TOKENS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", *"新桥通车a3"]


def tokenizer_of(tokens):
    return Tokenizer({token: index for index, token in enumerate(tokens)})


@pytest.fixture
def folder(tmp_path):
    tokenizer_of(TOKENS).save_pretrained(tmp_path)
    return tmp_path


def test_frequent_characters_and_the_space_are_appended_once():
    pairs = [("“新桥” Aж", "新桥 通车")] * 3 + [("鱻鱻鱻", "通车")]
    extended = extend_vocab(tokenizer_of(TOKENS), iter(pairs))
    assert list(extended.vocab) == [*TOKENS, "[SPACE]", "##ж", "“", "”"]
    assert extended.detokenize(extended.tokenize("“新桥” 通车 3")) == "“新桥” 通车 3"
    assert extend_vocab(extended, pairs).vocab == extended.vocab


def test_spaces_in_sources_and_between_latin_words_earn_no_token():
    assert extend_vocab(tokenizer_of(TOKENS), [("新桥 通车", "a a新桥")] * 5).vocab_size == len(TOKENS)


def test_fillers_are_never_generated_and_padding_twice_adds_nothing():
    padded = pad_vocab(pad_vocab(tokenizer_of(TOKENS), 7), 7)
    assert (padded.vocab_size, padded.never_generated) == (14, [0, 1, 4, 11, 12, 13])
    assert padded.detokenize([1, 5, 12, 6, 3]) == "新桥"


def test_without_a_pad_token_eos_pads_and_stays_allowed():
    tokenizer = tokenizer_of(TOKENS[1:])
    features = tokenizer.gen_encode("新", target="桥", max_seq_len=8, pad_to_max_seq_len=True)
    assert features["input_ids"] == [2, 2, 0, 4, 1, 0, 5, 2]
    assert features["token_type_ids"] == [0, 0, 0, 0, 0, 1, 1, 1]
    assert tokenizer.never_generated == [0, 3]


def test_an_absent_special_id_raises():
    with pytest.raises(AttributeError, match="--tokenizer_kwargs sep_token"):
        _ = tokenizer_of(["[UNK]", "[MASK]"]).sep


def test_options_apply_and_building_again_changes_nothing(folder):
    options = {"tokenizer_kwargs": ["do_lower_case", "False", "eos_token", "</s>"], "vocab_extra_ids": 2}
    built = build_tokenizer(folder, model_max_length=64, **options)
    assert (built.eos, built.additional_special_tokens_ids, built.inv_vocab[13]) == (11, [12, 13], "<extra_id_1>")
    assert built.tokenize("A<extra_id_1>a") == [4, 13, 9]
    built.save_pretrained(folder)
    again = build_tokenizer(folder, **options)
    assert (again.vocab, again.model_max_length) == (built.vocab, 64)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pad_token"], "pairs"),
        (["trust_remote_code", "true"], "no option trust_remote_code"),
        (["do_lower_case", "maybe"], "boolean"),
        (["pad_token", "a\tb"], "one token"),
    ],
)
def test_wrong_options_are_refused(folder, words, message):
    with pytest.raises(UserError, match=message):
        build_tokenizer(folder, tokenizer_kwargs=words)


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(UserError, match="not a folder"):
        build_tokenizer(tmp_path / "absent")
