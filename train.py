import sys

from unimo_sum.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
