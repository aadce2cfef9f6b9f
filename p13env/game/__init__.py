"""Deals and games as Python objects, with no environment around them."""
