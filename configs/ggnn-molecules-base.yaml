# A general molecular encoder to fine-tune: GGNN on computed descriptors of molecules and their fragments
seed_everything: 0
trainer:
  max_epochs: 20
model:
  class_path: lightning_gnn.GraphTask
  init_args:
    backbone:
      class_path: lightning_gnn.GGNN
      init_args: {hidden_channels: 64, steps: 4, dropout: 0.15}
    feature_sums: true
    head_channels: 256
    optimizer: muon
    lr: 0.007
    weight_decay: 0.03
    schedule: linear
data:
  class_path: lightning_gnn.MoleculeDataModule
  init_args:
    name: descriptors
    target_kind: regression
    split: random
    split_sizes: [0.98, 0.01, 0.01]
    batch_size: 128
