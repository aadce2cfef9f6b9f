"""What the game offers to `p13agents`, beyond its public names.

`p13agents` imports from here and from the public modules alone, which `make lint` checks. So these
lists are all that a change inside `p13env` has to keep working. They are no promise to users.
"""
