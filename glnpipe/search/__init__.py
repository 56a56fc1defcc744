"""Many runs: grids and Optuna studies, shared among workers, and resumable at any moment."""
