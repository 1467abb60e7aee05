"""`group=True`: find the families of runs that name none."""
