# PATCHY-SAN on IMDB-BINARY, actors' ego networks
seed_everything: 0
trainer:
  max_epochs: 15
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: betweenness}
    head_channels: 0
    optimizer: rmsprop
    lr: 0.002
    weight_decay: 0.01
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: IMDB-BINARY
folds: 10
