import sys

from unimo_sum.cli import main

sys.exit(main())
