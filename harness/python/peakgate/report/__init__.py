"""Turns results into a page and into files for CI services. It judges nothing: it only reads."""
