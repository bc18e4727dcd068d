"""The cost of measuring, beside other tools'. ci/cost runs it."""
