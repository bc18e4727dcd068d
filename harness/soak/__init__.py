"""The long checks that the gate can be trusted. ci/soak runs them."""
