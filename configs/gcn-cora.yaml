# GCN on Cora, with the recipe of Kipf and Welling
seed_everything: 0
trainer:
  max_epochs: 200
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 16, layers: 2, dropout: 0.5, bias: false}
    head_bias: false
    optimizer: adam
    lr: 0.01
    weight_decay: 5.0e-4
    decay: first_layer
data:
  class_path: lightning_gnn.CitationDataModule
  init_args:
    name: cora
