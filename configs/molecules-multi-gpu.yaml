# Like molecules, for a large file on all the GPUs of a machine
seed_everything: 0
trainer:
  max_epochs: 40
  accelerator: gpu
  devices: auto
  strategy: ddp
  precision: bf16-mixed
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.GGNN
      init_args: {hidden_channels: 64, steps: 4, dropout: 0.15}
    feature_sums: true
    head_dropout: 0.1
    balance_classes: true
    optimizer: muon
    lr: 0.007
    weight_decay: 0.1
    schedule: linear
data:
  class_path: lightning_gnn.MoleculeDataModule
  init_args:
    split: scaffold
    batch_size: 512  # over all devices together
