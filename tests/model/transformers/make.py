"""Write this folder's models: small random ones as Transformers and PEFT save them, and their logits.

The tests need neither library. The files were made with torch 2.13.0, transformers 5.27.1 and peft 0.22.0:
python tests/model/transformers/make.py [--real]

With --real it writes real.json instead: what the published models of `pytest -m models` predict.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, PreTrainedTokenizerFast

HERE = Path(__file__).parent
TEXT = [
    "The ferry was late (again). Rain delays the match, and the new bridge opens to traffic in 2031.",
    "Summarize this article in one sentence. Title: system user assistant",
    "新桥通车，市民出行更方便。暴雨导致比赛推迟（图）。为下面的文章写一个标题。",
]
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
VOCABULARY = 328  # 8 more rows than the tokenizers have tokens, as in real models
DECODER = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "max_position_embeddings": 1024}
DECODER |= {"num_attention_heads": 4, "num_key_value_heads": 2, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}
LLAMA_3 |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
BART = {"d_model": 16, "max_position_embeddings": 256, "attention_dropout": 0.1}
for stack, layers, wide in (("encoder", 2, 24), ("decoder", 3, 20)):
    BART |= {f"{stack}_layers": layers, f"{stack}_ffn_dim": wide, f"{stack}_attention_heads": 4}
T5 = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 3, "decoder_start_token_id": 0}
MODELS = {
    "llama": DECODER | {"head_dim": 8, "rope_parameters": LLAMA_3},
    "qwen2": DECODER | {"tie_word_embeddings": True},
    "qwen3": DECODER | {"head_dim": 8, "tie_word_embeddings": True},
    "ernie4_5": DECODER | {"head_dim": 8, "use_bias": True},
    "bart": BART,
    "pegasus": BART | {"scale_embedding": True, "activation_function": "relu"},
    "t5": T5 | {"num_decoder_layers": 3},
    "mt5": T5,
}
ADAPTERS = {
    "qwen3": {"target_modules": "all-linear"},
    "t5": {"target_modules": ["q", "v", "wo"], "use_rslora": True},
    "bart": {"target_modules": ["q_proj", "fc2"]},
}
REAL = ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base", "facebook/bart-large-cnn"]


def make_tokenizer(model_type):
    """Byte-level BPE, with the marks that the real models of that type have, at their ids."""
    if "hidden_size" in MODELS[model_type]:
        marks, text = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], None
        options = {"pad_token": marks[0], "eos_token": marks[2], "chat_template": TEMPLATE}
    else:
        is_bart = model_type == "bart"
        marks, text = (["<s>", "<pad>", "</s>"], "<s> $A </s>") if is_bart else (["<pad>", "</s>", "<unk>"], "$A </s>")
        options = {"pad_token": "<pad>", "eos_token": "</s>"}
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=VOCABULARY - 8, special_tokens=marks, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(TEXT, trainer)
    if text:
        tokenizer.post_processor = processors.TemplateProcessing(text, None, list(zip(marks, range(3), strict=True)))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options)


def auto_class(config):
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def logits_of(model, source, target):
    """[target, vocabulary]: after each token of the target."""
    if model.config.is_encoder_decoder:
        return model(input_ids=source[None], decoder_input_ids=target[None]).logits[0]
    return model(input_ids=torch.cat([source, target])[None]).logits[0, len(source) :]


def save_expected(folder, model):
    source, target = torch.randint(3, VOCABULARY - 8, (150,)), torch.randint(3, VOCABULARY - 8, (6,))
    expected = {"source": source, "target": target, "logits": logits_of(model.eval(), source, target).contiguous()}
    save_file(expected, folder / "expected.safetensors")


def save_model(model_type):
    folder, config = HERE / model_type, AutoConfig.for_model(model_type, vocab_size=VOCABULARY, **MODELS[model_type])
    model = auto_class(config).from_config(config)
    if model_type == "mt5":  # the published ones have an output table of their own
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for name, tensor in model.state_dict().items():
        if not (model_type == "pegasus" and "embed_positions" in name):
            tensor.copy_(tensor.normal_(float("norm" in name and name.endswith("weight")), 0.3).bfloat16())
    shutil.rmtree(folder, ignore_errors=True)
    stored_type = torch.float32 if model_type == "pegasus" else torch.bfloat16
    model.to(stored_type).save_pretrained(folder, max_shard_size="20KB" if model_type == "llama" else "1GB")
    make_tokenizer(model_type).save_pretrained(folder)
    model = auto_class(config).from_pretrained(folder, dtype=torch.float32)
    save_expected(folder, model)
    if model_type in ADAPTERS:
        model = get_peft_model(model, LoraConfig(r=2, lora_alpha=3, init_lora_weights=False, **ADAPTERS[model_type]))
        model.peft_config["default"].base_model_name_or_path = model_type
        model.save_pretrained(folder := HERE / f"{model_type}_adapter", save_embedding_layers=False)
        (folder / "README.md").unlink()
        save_expected(folder, model)


def real_output(name):
    tokenizer, config = AutoTokenizer.from_pretrained(name), AutoConfig.from_pretrained(name)
    model = auto_class(config).from_pretrained(name, dtype=torch.float32).eval()
    source, target = tokenizer(TEXT[0]).input_ids, tokenizer("Rain delays the match").input_ids
    if config.is_encoder_decoder:
        target.insert(0, config.decoder_start_token_id)
    best = logits_of(model, torch.tensor(source), torch.tensor(target)).topk(4)
    return {"source": source, "target": target, "ids": best.indices.tolist(), "logits": best.values.tolist()}


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if "--real" in sys.argv:
        (HERE / "real.json").write_text(json.dumps({name: real_output(name) for name in REAL}) + "\n")
    else:
        for model_type in MODELS:
            save_model(model_type)
