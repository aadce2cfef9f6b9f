"""The inner workings of `p13agents.baselines.runs`. A method imports nothing from here.

| module     | job                                                               |
| ---------- | ----------------------------------------------------------------- |
| `launch`   | what the command line or `p13 train` tells a method's `Run`       |
| `settings` | a method's settings: from what a user gave, and as a run's files hold them |
| `folders`  | checking that a run can resume, and keeping its code              |
| `games`    | the games that it trains on, which a checkpoint can store         |
| `scalars`  | collecting what it logs                                           |
| `networks` | validating and saving its network, however the method names that  |
"""
