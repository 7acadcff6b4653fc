# Chinese headlines on a GPU, from Baidu's trained summarizer. Not yet run: see docs/recipes.md.
format_version: 1
model_name_or_path: unimo-text-1.0-summary
do_train: true
do_eval: true

copy_head: true
extend_vocab: true

fit_lengths: true
batch_size: 32
group_by_length: true
use_amp: true
learning_rate: 5.0e-5
epochs: 3
save_steps: 10000
save_every_epoch: true
save_total_limit: 2
max_eval_samples: 1000
tune_decoding: true

no_repeat_ngram_size: 3
close_brackets: true
whole_words: true
