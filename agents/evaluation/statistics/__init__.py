"""From games to estimates with confidence intervals.

Start with `kinds/`, which has a class for each kind of result: solo, mid-game, tournament, teams
and suite. The modules here do the work that those classes put together:

- `types` holds the statistics, and `serialising` turns them into `summary.json`.
- `solo`, `tournament`, `suite` and `regret` compute them. `run_scores` sums up a suite's scores.
- `samples` gives any mean its interval over deals and seeds, from the formulas in `intervals`.
- `settings` finds the settings in which agents differ.
- `protocol` finds an agent's track, and `standings` its group and place in a table.
- `tables` writes an estimate as a table's cell.
"""
