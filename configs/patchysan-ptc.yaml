# PATCHY-SAN on PTC_MR, compounds carcinogenic in male rats
seed_everything: 0
trainer:
  max_epochs: 20
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: wl}
    head_channels: 0
    optimizer: muon
    lr: 0.003
    weight_decay: 0.5
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: PTC_MR
folds: 10
repeats: 3
