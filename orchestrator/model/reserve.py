"""What is kept free on each drive, so that deletes and changes of keys still work.

A drive with no more than that is full: `status` says so, and fronts refuse uploads.
"""

SHARE = 0.01
LEAST_BYTES = 16 * 1024**2  # Garage's database log alone grows to 4 MiB
INODES = 1000

FOR_FRONTS = {"share": SHARE, "least_bytes": LEAST_BYTES, "inodes": INODES}
