epochs: 10
batch_size: 32
checkpoint: checkpoints/last.pt
model:
  width: 64
optim:
  lr: 0.003
