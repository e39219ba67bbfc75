# GGNN on your own molecules: add --data.path FILE and --data.targets '[COLUMN]'
seed_everything: 0
trainer:
  max_epochs: 40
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
