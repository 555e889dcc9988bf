import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the current folder first, where a user's analysis.py would hide our package.
    if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
        del sys.path[0]
    from curriculab.cli import main

    main()
