"""Tables, plots and the HTML page, from result files."""
