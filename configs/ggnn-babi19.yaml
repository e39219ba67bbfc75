# GGS-NN on bAbI task 19, path finding
seed_everything: 0
trainer:
  max_steps: 500  # whatever the number of stories
  max_epochs: 500
  check_val_every_n_epoch: 5
  gradient_clip_val: 1.0
model:
  class_path: lightning_gnn.QuestionTask
  init_args:
    backbone:
      class_path: lightning_gnn.GGNN
      init_args: {hidden_channels: 64, steps: 2, first_state: pad, bias: false}
    optimizer: muon
    lr: 0.02
    weight_decay: 0.5
    schedule: linear
data:
  class_path: lightning_gnn.BabiDataModule
  init_args:
    task: 19
    train_stories: 250
