# GCN on CiteSeer, with settings tuned on the validation split
seed_everything: 0
trainer:
  max_epochs: 300
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 64, layers: 2, dropout: 0.5}
    lr: 0.01
    weight_decay: 0.001
data:
  class_path: lightning_gnn.CitationDataModule
  init_args:
    name: citeseer
