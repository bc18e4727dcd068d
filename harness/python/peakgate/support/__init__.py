"""What the report, the plots, the history, bisection and the pytest plugin share."""
