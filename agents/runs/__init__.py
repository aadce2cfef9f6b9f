"""A training run's folder. No other package knows its layout or its files.

A run is one training of one method, on one task and with one seed. An experiment is the runs of
one command, which lie together under the folder given as `--out`.

Nothing here depends on how a method trains. Settings are plain dictionaries, weights are NumPy
arrays, and importing the package does not import torch.

| module         | job                                                                  |
| -------------- | -------------------------------------------------------------------- |
| `layout`       | the names of a run's files, and where a run lies under `--out`       |
| `finding`      | which folders hold runs                                              |
| `experiments`  | whether the runs under one folder belong together                    |
| `folder`       | a run's life: locking its folder, beginning, publishing and ending   |
| `settings`     | the settings file                                                    |
| `record`       | the record of a run's status and learning curve                      |
| `validation`   | one point of the learning curve                                      |
| `checkpoint`   | the state from which a run resumes                                   |
| `consistency`  | whether the settings, the record and the checkpoint are of one run   |
| `best_weights` | the weights that play when a run is named, and their description     |
| `state`        | storing, in a checkpoint, whatever state a method names              |
| `generators`   | the global random generators, which are part of that state           |
| `validator`    | playing the validation deals                                         |
| `deals`        | the setting `deals`                                                  |
| `flags`        | settings as flags, from any dataclass                                |
| `sweeps`       | the folders of a sweep's points                                      |
| `scalars`      | collecting what is logged between two validations                    |
| `log`          | the log of scalars, for TensorBoard and as a CSV file                |
| `copying`      | a run's files as bytes, to send to a worker or to another folder     |
"""
