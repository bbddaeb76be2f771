"""The public functions, a module for each family, with the operations behind them."""
