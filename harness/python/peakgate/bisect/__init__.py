"""Finds the commit that brought a regression, by gating commits in a work tree of its own."""
