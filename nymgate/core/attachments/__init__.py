"""Files and pictures to text. `reader.py` is the way in, and `readers/` has one module for each kind of file."""
