"""The one copy of the rules: compiled, private, and free of Gymnasium.

Compiled code checks no bounds. Whatever calls in from Python validates its input first.
"""
