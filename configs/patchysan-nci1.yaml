# PATCHY-SAN on NCI1, compounds screened against lung cancer cells
seed_everything: 0
trainer:
  max_epochs: 15
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: degree}
    head_channels: 0
    optimizer: muon
    lr: 0.005
    weight_decay: 0.3
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
  init_args:
    name: NCI1
folds: 10
