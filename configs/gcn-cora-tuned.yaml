# GCN on Cora, with settings tuned on the validation split
seed_everything: 0
trainer:
  max_epochs: 300
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 64, layers: 2, dropout: 0.9, bias: false}
    head_bias: false
    lr: 0.02
    weight_decay: 2.0e-4
    decay: first_layer
data:
  class_path: lightning_gnn.CitationDataModule
  init_args:
    name: cora
