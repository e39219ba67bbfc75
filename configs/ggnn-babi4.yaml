# GGNN on bAbI task 4, two-argument relations
seed_everything: 0
trainer:
  max_epochs: 40
  check_val_every_n_epoch: 5
  gradient_clip_val: 1.0
model:
  class_path: lightning_gnn.QuestionTask
  init_args:
    backbone:
      class_path: lightning_gnn.GGNN
      init_args: {hidden_channels: 32, steps: 2, first_state: pad, bias: false}
    optimizer: muon
    lr: 0.01
    weight_decay: 0.1
    schedule: linear
data:
  class_path: lightning_gnn.BabiDataModule
  init_args:
    task: 4
