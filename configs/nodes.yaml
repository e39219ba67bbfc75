# GCN on your own graph: add --data.nodes FILE, --data.edges FILE and --data.targets '[COLUMN]'
seed_everything: 0
trainer:
  max_epochs: 200
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 64, layers: 2, dropout: 0.5}
    lr: 0.01
    weight_decay: 5.0e-5
    patience: 50
data:
  class_path: lightning_gnn.NodeTableDataModule
