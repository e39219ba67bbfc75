# A wandb sweep: `wandb sweep --project lightning-gnn THIS_FILE`, then the `wandb agent` command that it prints
method: bayes
metric: {name: val/rmse, goal: minimize}
parameters:
  model.lr: {distribution: log_uniform_values, min: 0.001, max: 0.02}
  model.backbone.hidden_channels: {values: [32, 64, 128]}
  model.backbone.steps: {values: [3, 4, 6]}
  data.batch_size: {values: [32, 64]}
command: ["${env}", lightning-gnn, fit, --recipe, quickstart, --wandb, lightning-gnn, "${args}"]
