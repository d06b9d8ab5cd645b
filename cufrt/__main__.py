import sys

from cufrt.cli import main

sys.exit(main())
