"""The hooks that the probe loads into a measured interpreter, from Python 3.8 on.

They find epochs, phases, steps and roles. They import only the standard modules that torch
imports too, keep none of the program's objects, and call none of its code. The package is loaded
under another name, so its imports are relative.
"""
