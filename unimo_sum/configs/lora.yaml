# An adapter for a chat model, BART or T5, from a hundred pairs upward. Give --model_name_or_path.
do_train: true
do_eval: true

lora_rank: 16
learning_rate: 5.0e-4
warmup_proportion: 0.05
label_smoothing: 0.0
batch_size: 4
epochs: 2
max_minutes: 60
logging_steps: 10
save_every_epoch: true
save_total_limit: 2
max_eval_samples: 50  # a dev row costs about as much as a training row, and the untuned model is scored too

extractive: false  # these models can write abstracts
