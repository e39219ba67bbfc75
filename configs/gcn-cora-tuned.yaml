# GCN on Cora, with settings tuned on the validation split
seed_everything: 0
trainer:
  max_epochs: 250
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 64, layers: 3, dropout: 0.7, bias: false}
    head_bias: false
    lr: 0.01
    weight_decay: 5.0e-4
    monitor: val/accuracy
data:
  class_path: lightning_gnn.CitationDataModule
  init_args:
    name: cora
