"""The record of activity: what was done for whom, in counts by the hour. It holds no value and no token.

The main process adds each reply to a `Tally`. Every few seconds a worker writes that to the `Record`, which lies in
SQLite or Valkey. `nymgate report` and the console read the record, and `summary.py` adds it up for both.
"""
