"""What every stage needs: errors, files, the console, threads, and digests of code."""
