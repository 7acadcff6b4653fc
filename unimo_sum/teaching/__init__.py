"""`train --teacher`: a larger model writes the titles that the rows lack."""
