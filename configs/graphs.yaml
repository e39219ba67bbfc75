# PATCHY-SAN on your own graphs in TU format: add --data.path FOLDER
seed_everything: 0
trainer:
  max_epochs: 40
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.PatchySAN
      init_args: {labeling: auto}
    head_channels: 0
    optimizer: rmsprop
    lr: 0.002
    weight_decay: 0.003
    schedule: linear
    monitor: val/loss
data:
  class_path: lightning_gnn.TUDataModule
