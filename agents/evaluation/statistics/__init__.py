"""From games to estimates with confidence intervals.

Start with `kinds/`, which has a class for each kind of result: solo, mid-game, tournament, teams
and suite. The modules here do the work that those classes put together:

- `types` holds the statistics, and `serialising` turns them into `summary.json`.
- `solo`, `tournament`, `suite` and `regret` compute them, from the formulas in `intervals`.
- `protocol` finds an agent's track, and `standings` its group and place in a table.
- `tables` writes an estimate as a table's cell.
"""
