# Like nodes, for a graph too big for one batch: trains on sampled neighbourhoods
seed_everything: 0
trainer:
  max_epochs: 10
model:
  class_path: lightning_gnn.NodeTask
  init_args:
    backbone:
      class_path: lightning_gnn.GCN
      init_args: {hidden_channels: 64, layers: 2, dropout: 0.3}
    lr: 0.01
    schedule: linear
    weight_decay: 5.0e-5
data:
  class_path: lightning_gnn.NodeTableDataModule
  init_args:
    batch_size: 512
    fan_out: 10
