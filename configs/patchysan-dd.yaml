# PATCHY-SAN on D&D, large protein graphs
seed_everything: 0
trainer:
  max_epochs: 6
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: degree}
    head_channels: 0
    optimizer: rmsprop
    lr: 0.002
    weight_decay: 0.001
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: DD
folds: 10
