from importlib.util import find_spec

# TRL needs torch, which is too large for the dev extra.
collect_ignore = [] if find_spec("trl") else ["fine_tuning.ipynb"]
