# PATCHY-SAN on PTC_MR, compounds carcinogenic in male rats
seed_everything: 0
trainer:
  max_epochs: 30
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: wl}
    head_channels: 0
    optimizer: rmsprop
    lr: 0.002
    weight_decay: 0.001
    schedule: linear
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: PTC_MR
folds: 10
