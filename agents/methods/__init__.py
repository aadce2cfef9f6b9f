"""Importing a method, keeping its code, and scoring actions with its network.

A *method* is one Python file, as each baseline is. It defines `Settings`, `make_network(settings)`,
`train(settings)` and, if it likes, `make_agent(network, settings)`.

| module          | job                                                                     |
| --------------- | ----------------------------------------------------------------------- |
| `method`        | finding a method by its name, its file or its module                    |
| `sources`       | collecting its file and the modules that it imports from its folder     |
| `isolation`     | importing such code apart from every other module of the same name      |
| `networks`      | the one interface to a network, whichever library it is written in      |
| `torch_network` | that interface for a torch module                                       |
| `jax_network`   | that interface for a JAX pair of functions                              |
| `building`      | choosing between those two, and making a network with stored weights    |
| `probes`        | a few positions with a network's outputs, which a loaded one must match |

`p13agents.loading.trained` builds on these to store a network and to play it. Only `torch_network`
imports torch, and only `jax_network` imports JAX.
"""
