"""The rank network's hidden layers as compiled code, which is faster than torch on a CPU.

torch takes a whole batch through one layer at a time, and waits for memory between layers. Here
one game goes through all the rounds while its numbers are in the cache.
`RankNetwork._run_hidden_layers` computes the same function in torch, for other devices and shapes.

- `operation` presents the two passes, `forward` and `backward`, to torch as one operation.
- `arrays` names the arrays that the passes work on, and `indexing` finds one game's part of them.
- `products` multiplies and adds small matrices, with the vector instructions in `intrinsics`.
"""

from p13agents.ppo.rank_network.compiled.arrays import Layers as Layers
from p13agents.ppo.rank_network.compiled.operation import run_hidden_layers as run_hidden_layers
from p13agents.ppo.rank_network.compiled.operation import supports as supports
