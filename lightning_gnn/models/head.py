"""The head: from one vector per item to a task's outputs."""

from torch import Tensor, nn


class Head(nn.Module):
    """A linear map and, if it has hidden channels, a two-layer perceptron beside it.

    The linear path lets properties that add up over a graph extrapolate to larger graphs.
    """

    def __init__(self, channels: int, hidden_channels: int, outputs: int, *, rate: float, bias: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(channels, outputs, bias=bias)
        self.perceptron = None
        if hidden_channels:
            nn.init.zeros_(self.linear.weight)
            self.perceptron = nn.Sequential(
                nn.Dropout(rate),
                nn.Linear(channels, hidden_channels),
                nn.SiLU(),
                nn.Dropout(rate),
                nn.Linear(hidden_channels, outputs, bias=False),
            )
        else:
            nn.init.xavier_uniform_(self.linear.weight)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.linear(x)
        return output if self.perceptron is None else output + self.perceptron(x)
