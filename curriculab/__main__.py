import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` adds the current folder to the path, where a user's numpy.py would be imported.
    if not sys.flags.safe_path and Path.cwd() != Path(__file__).parents[1]:
        sys.path.remove(str(Path.cwd()))
    from curriculab.cli import main

    main()
