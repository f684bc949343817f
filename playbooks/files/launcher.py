"""Starts the package beside it. An isolated interpreter does not look in a script's folder."""

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(__file__))
    from s3fleet_front.service import main

    sys.exit(main(*sys.argv[1:]))
