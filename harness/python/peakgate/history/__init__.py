"""Keeps each night's peaks, and finds the steps and the creep in them. It changes no verdict."""
