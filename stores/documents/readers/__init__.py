"""One reader for each kind of file. A library parses it, and the reader turns the result into blocks."""
