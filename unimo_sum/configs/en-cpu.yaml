# English summaries from a few hundred to some thousands of pairs, on a CPU.
format_version: 1
model_name_or_path: google-bert/bert-base-uncased
do_train: true
do_eval: true

objective: mask_slot
copy_head: true
extend_vocab: true
freeze_embeddings: true
freeze_layers: 4
dropout: 0.0

fit_lengths: true
batch_size: 8
learning_rate: 2.0e-4
layer_lr_decay: 0.85
warmup_proportion: 0.04
epochs: 3
max_minutes: 60
logging_steps: 20
save_every_epoch: true
save_total_limit: 2
max_eval_samples: 200
tune_decoding: true

num_beams: 4
no_repeat_ngram_size: 3
close_brackets: true
whole_words: true
