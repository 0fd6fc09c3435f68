# run.sh overrides the paths, the batch sizes and the strategy.
task:
  model:
    num_classes: 2
    use_encoder_pooler: true
    encoder:
      type: bert
      bert: {num_layers: 2, hidden_size: 128, num_attention_heads: 2, intermediate_size: 512}
  train_data: {seq_length: 64}
  validation_data: {seq_length: 64}
trainer:
  train_steps: 200
  validation_steps: -1
  steps_per_loop: 50
  summary_interval: 50
  checkpoint_interval: 200
  optimizer_config:
    learning_rate:
      polynomial: {initial_learning_rate: 2.0e-4, decay_steps: 200}
    warmup:
      polynomial: {warmup_steps: 20}
