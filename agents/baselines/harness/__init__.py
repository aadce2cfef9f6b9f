"""The inner workings of `p13agents.baselines.runs`. A method imports nothing from here.

| module          | job                                                              |
| --------------- | ---------------------------------------------------------------- |
| `launch`        | what the command line or `p13 train` tells a method's `Run`      |
| `settings`      | a method's settings, as a user gives them and as they are stored |
| `folders`       | checking that a run can resume, and keeping its code             |
| `games`         | the games that it trains on, which a checkpoint can store        |
| `networks`      | validating and saving its network, however the method names that |
| `compiled_code` | keeping what JAX compiles, for the next run                      |
"""
