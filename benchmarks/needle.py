"""Whether a two-layer model finds an answer that lies anywhere in 30 windows, after training on at most 6.

    python benchmarks/needle.py --steps 300

A source is sentences of random characters. One of them holds 答 and then the title: three more random characters.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import unimo_sum
from unimo_sum.runtime.startup import import_paddle

CHARACTERS = [chr(0x4E00 + number) for number in range(100)]
SENTENCE, ANSWER = 8, 3  # characters


def made_up_rows(count, windows, sentences_each, seed):
    """Rows whose sources have one of the counts in `windows`, of so many sentences each."""
    random, rows = np.random.default_rng(seed), []
    for size in random.choice(windows, count) * sentences_each:
        sentences = random.choice(CHARACTERS, (size, SENTENCE))
        chosen, at = sentences[random.integers(size)], random.integers(1, SENTENCE - ANSWER + 1)
        chosen[at - 1] = "答"
        content = "".join("".join(sentence) + "。" for sentence in sentences)
        rows.append({"content": content, "title": "".join(chosen[at : at + ANSWER])})
    return rows


def save_random_model(folder, size=64):
    import_paddle()
    from unimo_sum.model.families.unimo.config import UnimoConfig
    from unimo_sum.model.families.unimo.loading import save_network
    from unimo_sum.model.families.unimo.network import Unimo
    from unimo_sum.text.tokenizer import Tokenizer

    tokens = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", "答", "。", *CHARACTERS]
    network, random = Unimo(UnimoConfig(len(tokens), size, 2, 4, 2 * size)), np.random.default_rng(0)
    for name, parameter in network.named_parameters():
        is_gain = "norm" in name and name.endswith("weight")
        parameter.set_value(random.normal(is_gain, 0.05, parameter.shape).astype("float32"))
    save_network(Path(folder), network, Tokenizer({token: number for number, token in enumerate(tokens)}))


def train(folder, steps, windows, sentences_each, **settings):
    save_random_model(folder / "start")
    fixed = {"long_source": "windows", "copy_head": True, "dropout": 0, "learning_rate": 3e-3, "label_smoothing": 0}
    fixed |= {"max_seq_len": sentences_each * (SENTENCE + 1) + ANSWER + 4, "max_target_len": ANSWER + 2}
    fixed |= {"max_dec_len": ANSWER + 1, "num_beams": 2, "batch_size": 16, "max_steps": steps, "do_eval": False}
    rows = made_up_rows(16 * steps, windows, sentences_each, seed=0)
    return unimo_sum.train(rows, model_name_or_path=folder / "start", save_dir=folder, **fixed | settings).best_model


def share_found(model, rows):
    summaries = unimo_sum.Summarizer.from_pretrained(model).summarize(rows)
    return np.mean([summary.text == row["title"] for summary, row in zip(summaries, rows, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--objective", default="next_token")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = train(Path(folder), args.steps, range(1, 7), 2, objective=args.objective, seed=args.seed)
        for windows in (6, 30):
            rows = made_up_rows(100, [windows], 2, seed=1)
            print(f"{windows} windows: {share_found(model, rows):.1%} of {len(rows)} found")


if __name__ == "__main__":
    main()
