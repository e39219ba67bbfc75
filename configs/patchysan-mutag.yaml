# PATCHY-SAN on MUTAG, mutagenic compounds
seed_everything: 0
trainer:
  max_epochs: 60
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: wl, width: 28, edges: true}
    head_channels: 0
    optimizer: rmsprop
    lr: 0.002
    weight_decay: 0.01
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: MUTAG
folds: 10
repeats: 3
